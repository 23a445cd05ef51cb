from pathlib import Path

import click

from ..common.text import printable
from ..errors import GenredError
from . import options, running


@click.command()
@click.argument("query", type=options.PATH)
@click.argument("library", type=options.PATH)
@options.model
@click.option("--top", "-n", metavar="N", type=click.IntRange(1), default=10, help="How many tracks to list.")
@options.as_json("a line of JSON for each track")
@options.jobs
def similar(query: Path, library: Path, model: str | None, top: int, as_json: bool, jobs: int | None) -> None:
    """List the tracks in a library that sound most like a file.

    QUERY is an audio file. LIBRARY is a folder of audio, or a manifest: a CSV file with the columns path and genre.
    Each line has a track's Hellinger distance from the query, from 0 (the same) to 1 (nothing in common), nearest
    first. Results are cached in an index, so only new and changed files are analysed.

    \b
    Example:
      genred similar song.mp3 ~/Music --top 5
    """
    import json
    from itertools import islice

    from ..library.index import Index
    from ..library.similar import find_similar
    from .collection import library_files

    tracks = library_files(library)
    with Index(model, running.note, jobs=jobs) as index:
        matches = list(islice(find_similar(query, tracks, index), top))
    if not matches:
        raise GenredError(f"there is no other music in {library}")
    for (name, *_), distance in matches:
        print(json.dumps({"path": name, "distance": distance}) if as_json else printable(f"{distance:.3f}  {name}"))
