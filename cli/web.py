from pathlib import Path
from typing import Any

import click

from . import options, running


@click.command()
@click.option("--listen", metavar="[HOST:]PORT", default="127.0.0.1:8577", help="Where to serve the page.")
@click.option(
    "--history", metavar="FILE", type=options.PATH, help="A database of `genred record`, for what played earlier."
)
@click.option("--keep", metavar="DIR", type=options.PATH, help="The daemon's folder of excerpts, to hear and file.")
@click.option(
    "--allow-host", "hosts", metavar="NAME", multiple=True, help="A further host name to answer to. Repeatable."
)
@click.option("--insecure", is_flag=True, help="Let anyone on the network read the page.")
@options.subscription
def web(
    listen: str, history: Path | None, keep: Path | None, hosts: tuple[str, ...], insecure: bool, **subscription: Any
) -> None:
    """Serve a live page with a card for each stream, and a view of its past."""
    from ..clients.subscriber import AsyncSubscriber
    from ..common.system import start_logging

    start_logging()
    with running.extra("web"):
        from ..clients.web.server import Site

    with AsyncSubscriber(**subscription) as subscriber:
        site = Site(listen, hosts=hosts, insecure=insecure, history=history, keep=keep, streams=subscription["streams"])
        running.note(f"open {site.url}")
        site.run(subscriber)
