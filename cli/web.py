from pathlib import Path
from typing import Any

import click

from . import options, running


@click.command()
@click.option("--listen", metavar="[HOST:]PORT", default="127.0.0.1:8577", help="Where to serve the page.")
@click.option("--history", metavar="FILE", type=options.PATH, help="The database that `genred record` writes.")
@click.option("--keep", metavar="DIR", type=options.PATH, help="The folder of excerpts that `genred run --keep` fills.")
@click.option(
    "--allow-host",
    "hosts",
    metavar="NAME",
    multiple=True,
    help="Also answer to this host name, as behind a reverse proxy. It turns corrections off. Repeatable.",
)
@click.option("--insecure", is_flag=True, help="Allow a --listen address that other machines can reach.")
@options.subscription
def web(
    listen: str, history: Path | None, keep: Path | None, hosts: tuple[str, ...], insecure: bool, **subscription: Any
) -> None:
    """Serve a web page that shows each stream's genre, tempo and mood, live.

    With --history, it also shows each station's earlier plays and outages, and lets you correct a play's genre from
    this machine. With --keep too, you can listen to an excerpt of each play. The page has no login. Each ENDPOINT is
    the address of a daemon (`genred run`); the default is tcp://127.0.0.1:5577.

    \b
    Examples:
      genred web
      genred web --history genred.db --keep excerpts
    """
    from ..clients.subscriber import AsyncSubscriber
    from ..common.system import start_logging

    start_logging()
    with running.extra("web"):
        from ..clients.web.server import Site

    with AsyncSubscriber(**subscription) as subscriber:
        site = Site(listen, hosts=hosts, insecure=insecure, history=history, keep=keep, streams=subscription["streams"])
        running.note(f"open {site.url}")
        site.run(subscriber)
