from typing import Annotated

import typer

from . import options


def osc(
    endpoints: options.Endpoints = None,
    to: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="The OSC receiver.")] = "127.0.0.1:9000",
    stream: options.Streams = None,
    key: options.Key = None,
    server_key: options.ServerKeys = None,
) -> None:
    """Send genre, state and scores as OSC, for lighting, Max, Pure Data and TouchDesigner."""
    with options.extra("osc"):
        from ..clients.osc import OscSender

    sender = OscSender(to, with_daemon=len(endpoints or ()) > 1)
    with options.subscribe(endpoints, stream, key, server_key) as subscriber:
        options.serve(subscriber, sender.update)
