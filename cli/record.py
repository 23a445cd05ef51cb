from pathlib import Path
from typing import Annotated

import typer

from . import options


def record(
    endpoints: options.Endpoints = None,
    database: options.Database = Path("genred.db"),
    keep_days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=100_000, help="Delete older days. Default: keep all.")
    ] = None,
    stream: options.Streams = None,
    key: options.Key = None,
    server_key: options.ServerKeys = None,
) -> None:
    """Keep genre spans, titles and outages in SQLite, for `genred report`."""
    from ..clients.history.recorder import recording

    kinds = ("prediction", "status")
    with (
        options.subscribe(endpoints, stream, key, server_key, kinds) as subscriber,
        recording(database, keep_days) as recorder,
    ):
        options.note(f"recording into {database}")
        options.serve(subscriber, recorder.update)
