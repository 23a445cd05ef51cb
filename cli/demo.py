from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from ..common.text import clock
from . import options, running

_WEB_REPEATS = 30
_NEXT_STEPS = """
Now try real audio:
  genred run https://example.org/stream.mp3    a radio station (put in its address)
  genred run song.mp3                          a file
  genred run mic                               the microphone"""


@click.command()
@options.model
@click.option("--web", is_flag=True, help="Serve the live page, and play the music 30 times over.")
@click.option("--unpaced", is_flag=True, help="Play as fast as possible.")
@click.option("--fetch", is_flag=True, help="Meanwhile, fetch musicnn's weights for later commands.")
def demo(model: str | None, web: bool, unpaced: bool, fetch: bool) -> None:
    """Classify half a minute of synthetic music. It uses the light model, and needs no network or sound card."""
    from ..clients.display import display
    from ..clients.subscriber import AsyncSubscriber, Subscriber
    from ..demo.daemon import demo_daemon
    from ..models.default import DEFAULT, LIGHT, resolve_default

    if web:
        with running.extra("web"):
            from ..clients.web.server import Site

    chosen = resolve_default(fetch=False) if model == DEFAULT else model or LIGHT
    with (
        _fetching_meanwhile() if fetch else nullcontext(),
        demo_daemon(chosen, paced=not unpaced, repeats=_WEB_REPEATS if web else 1) as playing,
    ):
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


@contextmanager
def _fetching_meanwhile() -> Iterator[None]:
    """The attempt is shorter than the demo. A failure is told afterwards, so as not to break into the table."""
    import threading

    from ..features.musicnn.weights import WeightsError
    from ..models.default import fetch_briefly, has_weights

    faults: list[WeightsError] = []

    def attempt() -> None:
        try:
            if not has_weights():
                fetch_briefly()
        except WeightsError as error:
            faults.append(error)

    thread = threading.Thread(target=attempt, name="fetch", daemon=True)
    thread.start()
    yield
    thread.join()
    for fault in faults:
        running.note(f"light stands in for musicnn, whose weights {fault.problem}")
