import click

from ..text import clock
from . import options, running

_WEB_REPEATS = 30
_NEXT_STEPS = """
Now try real audio:
  genred run https://example.org/stream.mp3    a radio station (put in its address)
  genred run song.mp3                          a file
  genred run mic                               the microphone"""


@click.command()
@options.model
@click.option("--web", is_flag=True, help="Show it on the live page, round and round.")
@click.option("--unpaced", is_flag=True, help="Play as fast as possible.")
def demo(model: str | None, web: bool, unpaced: bool) -> None:
    """Play half a minute of synthetic music through a real daemon. Needs no network, sound card or data."""
    from ..clients.display import display
    from ..clients.subscriber import AsyncSubscriber, Subscriber
    from ..daemon.demo import demo_daemon
    from ..models.catalogue import DEFAULT_MODEL

    if web:
        with running.extra("web"):
            from ..clients.web.server import Site

    with demo_daemon(model or DEFAULT_MODEL, paced=not unpaced, repeats=_WEB_REPEATS if web else 1) as playing:
        print("This audio is synthetic: genred makes it, sends it to no speaker, and was not trained on it.")
        print(*(f"  {clock(start)}  {name}" for start, name in playing.contents), sep="\n")
        if web:
            with AsyncSubscriber(playing.endpoint) as listener:
                site = Site("0")
                print(f"\nOpen {site.url} and press Ctrl-C here when you are done.", flush=True)
                site.run(listener)
        else:
            print(f"\nWhat a subscriber to {playing.endpoint} hears:", flush=True)
            with Subscriber(playing.endpoint) as subscriber, display(as_json=False, history=True) as show:
                while (messages := subscriber.drain(0.3)) or playing.thread.is_alive():
                    show(messages)
    print(_NEXT_STEPS)
