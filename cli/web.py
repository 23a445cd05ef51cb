from pathlib import Path
from typing import Annotated

import typer

from . import options


def web(
    endpoints: options.Endpoints = None,
    listen: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="Where to serve the page.")] = "127.0.0.1:8577",
    history: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A database of `genred record`, for longer ribbons.")
    ] = None,
    hosts: Annotated[
        list[str] | None,
        typer.Option("--allow-host", metavar="NAME", help="A further host name to answer to. Repeatable."),
    ] = None,
    insecure: Annotated[bool, typer.Option("--insecure", help="Let anyone on the network read the page.")] = False,
    stream: options.Streams = None,
    key: options.Key = None,
    server_key: options.ServerKeys = None,
) -> None:
    """Serve a live page with a card for each stream."""
    from ..clients.subscriber import AsyncSubscriber

    with options.extra("web"):
        from ..clients.web.server import Site

    with AsyncSubscriber(endpoints or (), streams=stream or (), key=key, server_keys=server_key or ()) as subscriber:
        site = Site(listen, hosts=hosts or (), insecure=insecure, history=history)
        options.note(f"open {site.url}")
        site.run(subscriber)
