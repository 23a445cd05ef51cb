from pathlib import Path

import click

from ..errors import GenredError, UsageError
from ..text import printable
from . import options, running


@click.command()
@click.argument("query", type=options.PATH)
@click.argument("library", type=options.PATH)
@options.model
@click.option("--top", "-n", metavar="N", type=click.IntRange(1), default=10, help="How many tracks to list.")
@options.as_json("a line of JSON for each track")
@options.jobs
def similar(query: Path, library: Path, model: str | None, top: int, as_json: bool, jobs: int | None) -> None:
    """List the tracks that sound most like a file. LIBRARY is a folder or a manifest, and is listened to once."""
    import json

    from ..audio.folders import audio_files
    from ..library.similar import find_similar
    from ..models.catalogue import DEFAULT_MODEL, load_model, locate_model
    from ..training.data.cache import file_key
    from ..training.data.manifest import read_manifest

    if not library.exists():
        raise UsageError(f"{library} does not exist; give a folder of audio, or a manifest CSV")
    tracks = list(audio_files(library)) if library.is_dir() else [clip.path for clip in read_manifest(library)]
    model_file = locate_model(model or DEFAULT_MODEL)
    index_key = "similar", str(library.resolve()), file_key(model_file)
    matches = find_similar(query, tracks, load_model(model_file), index_key, running.note, jobs)
    if not matches:
        raise GenredError(f"there is no other music in {library}")
    for path, distance in matches[:top]:
        print(
            json.dumps({"path": str(path), "distance": distance}) if as_json else printable(f"{distance:.3f}  {path}")
        )
