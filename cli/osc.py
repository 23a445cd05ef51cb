from typing import Any

import click

from . import options, running


@click.command()
@click.option("--to", metavar="[HOST:]PORT", default="127.0.0.1:9000", help="The OSC receiver.")
@options.subscription
def osc(to: str, **subscription: Any) -> None:
    """Send each stream's genre, tempo and mood as OSC, for lighting, Max, Pure Data and TouchDesigner.

    Open Sound Control messages go out over UDP twice a second, to addresses such as /genred/STREAM/genre,
    /genred/STREAM/tempo and /genred/STREAM/score/jazz. With several endpoints, the daemon's name comes before the
    stream's. Each ENDPOINT is the address of a daemon (`genred run`); the default is tcp://127.0.0.1:5577.

    \b
    Example:
      genred osc --to 127.0.0.1:9000
    """
    with running.extra("osc"):
        from ..clients.osc import OscSender

    sender = OscSender(to, with_daemon=len(subscription["endpoints"]) > 1)
    with running.subscribe(subscription) as subscriber:
        running.serve(subscriber, sender.update)
