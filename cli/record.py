from pathlib import Path
from typing import Any

import click

from . import options, running


@click.command()
@options.database
@click.option(
    "--keep-days", metavar="N", type=click.IntRange(1, 100_000), help="Delete older days. By default all are kept."
)
@options.subscription
def record(database: Path, keep_days: int | None, **subscription: Any) -> None:
    """Keep genre spans, titles and outages in SQLite, for `genred report`."""
    from ..clients.history.recorder import recording

    kinds = ("prediction", "status")
    with (
        running.subscribe(subscription, kinds) as subscriber,
        recording(database, keep_days) as recorder,
    ):
        running.note(f"recording into {database}")
        running.serve(subscriber, recorder.update)
