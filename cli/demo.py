from typing import Annotated

import typer

from ..text import clock
from . import options

_NEXT_STEPS = """
Now try real audio:
  genred run https://example.org/stream.mp3    a radio station (put in its address)
  genred run song.mp3                          a file
  genred run mic                               the microphone"""


def demo(
    model: options.Model = None,
    unpaced: Annotated[bool, typer.Option("--unpaced", help="Play as fast as possible.")] = False,
) -> None:
    """Hear half a minute of synthetic music through a real daemon. Needs no network, sound card or data."""
    from ..clients.display import display
    from ..clients.subscriber import Subscriber
    from ..daemon.demo import demo_daemon
    from ..models.artifact import DEFAULT_MODEL

    with demo_daemon(model or DEFAULT_MODEL, paced=not unpaced) as playing:
        print("This audio is synthetic: genred makes it, sends it to no speaker, and was not trained on it.")
        print(*(f"  {clock(start)}  {name}" for start, name in playing.contents), sep="\n")
        print(f"\nWhat a subscriber to {playing.endpoint} hears:", flush=True)
        with Subscriber(playing.endpoint) as subscriber, display(as_json=False, history=True) as show:
            while (messages := subscriber.drain(0.3)) or playing.thread.is_alive():
                show(messages)
    print(_NEXT_STEPS)
