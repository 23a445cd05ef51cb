from pathlib import Path
from typing import Any

import click

from ..errors import UsageError
from . import options, running


@click.command()
@options.database
@click.option(
    "--keep-days",
    metavar="N",
    type=click.IntRange(1, 100_000),
    help="Delete what is over N days old. By default, nothing.",
)
@options.subscription
@click.option("--file", "from_files", is_flag=True, help="The arguments are consecutive recordings, not endpoints.")
@click.option("--at", metavar="TIME", help='With --file: when the first began, such as "2026-03-01 06:00".')
@click.option("--tz", "zone_name", metavar="ZONE", help="With --file: the time zone of --at. By default, local.")
@options.model
def record(
    database: Path,
    keep_days: int | None,
    from_files: bool,
    at: str | None,
    zone_name: str | None,
    model: str | None,
    **subscription: Any,
) -> None:
    """Keep an airplay history in SQLite: the tracks, genres, titles and outages of each stream.

    It stores no audio, and runs until it is stopped. `genred report` and `genred web --history` read the database. Each
    ENDPOINT is the address of a daemon (`genred run`); the default is tcp://127.0.0.1:5577.

    With --file, it needs no daemon: the arguments are then audio files, which it analyses as one broadcast that began
    --at a given time, and adds to one --stream's history.

    \b
    Examples:
      genred record --db genred.db --keep-days 400
      genred record --file show.mp3 --at "2026-03-01 06:00" --stream radio1
    """
    if not from_files:
        if at or zone_name or model:
            raise UsageError("--at, --tz and --model are for a recording; name it with --file")
        _follow(database, keep_days, subscription)
    elif keep_days or subscription["key"] or subscription["server_keys"]:
        raise UsageError("--keep-days, --key and --server-key are for following a daemon, and do not go with --file")
    elif not (at and subscription["endpoints"] and len(subscription["streams"]) == 1):
        raise UsageError(
            'give the recording, its start and one station: --file F --at "2026-03-01 06:00" --stream NAME'
        )
    else:
        _file(list(map(Path, subscription["endpoints"])), database, subscription["streams"][0], at, zone_name, model)


def _follow(database: Path, keep_days: int | None, subscription: dict[str, Any]) -> None:
    from ..clients.history.recorder import KINDS, recording

    with running.subscribe(subscription, KINDS) as subscriber, recording(database, keep_days) as recorder:
        running.note(f"recording into {database}")
        running.serve(subscriber, recorder.update)


def _file(paths: list[Path], database: Path, stream: str, at: str, zone_name: str | None, model: str | None) -> None:
    from ..clients.history import periods
    from ..library.filing import file_recordings
    from ..models import load_model
    from ..models.catalogue import DEFAULT_MODEL

    zone = periods.time_zone(zone_name)
    start = periods.parse_broadcast_time(at, zone)
    filed = file_recordings(paths, database, stream, start, load_model(model or DEFAULT_MODEL))
    print(filed.summary(zone), flush=True)
    if warning := filed.warning(zone):
        running.note(f"genred: {warning}")
