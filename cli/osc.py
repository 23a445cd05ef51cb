from typing import Any

import click

from . import options, running


@click.command()
@click.option("--to", metavar="[HOST:]PORT", default="127.0.0.1:9000", help="The OSC receiver.")
@options.subscription
def osc(to: str, **subscription: Any) -> None:
    """Send genre, state and scores as OSC, for lighting, Max, Pure Data and TouchDesigner."""
    with running.extra("osc"):
        from ..clients.osc import OscSender

    sender = OscSender(to, with_daemon=len(subscription["endpoints"]) > 1)
    with running.subscribe(subscription) as subscriber:
        running.serve(subscriber, sender.update)
