from pathlib import Path
from typing import Annotated

import typer

from ..errors import GenredError, UsageError
from ..text import printable
from . import options


def similar(
    query: Annotated[Path, typer.Argument(metavar="QUERY", help="An audio file.")],
    library: Annotated[Path, typer.Argument(metavar="LIBRARY", help="A folder of audio, or a manifest CSV.")],
    model: options.Model = None,
    top: Annotated[int, typer.Option("--top", "-n", metavar="N", min=1, help="How many tracks to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each track.")] = False,
    jobs: options.Jobs = None,
) -> None:
    """List the tracks that sound most like a file. Only the first call listens to the whole library."""
    import json

    from ..audio.folders import audio_files
    from ..models.artifact import DEFAULT_MODEL, load_model, locate_model
    from ..training.cache import file_key
    from ..training.manifest import read_manifest
    from ..training.similar import find_similar

    if not library.exists():
        raise UsageError(f"{library} does not exist; give a folder of audio, or a manifest CSV")
    tracks = list(audio_files(library)) if library.is_dir() else [clip.path for clip in read_manifest(library)]
    model_file = locate_model(model or DEFAULT_MODEL)
    index_key = "similar", str(library.resolve()), file_key(model_file)
    matches = find_similar(query, tracks, load_model(model_file), index_key, options.note, jobs)
    if not matches:
        raise GenredError(f"there is no other music in {library}")
    for path, distance in matches[:top]:
        print(
            json.dumps({"path": str(path), "distance": distance}) if as_json else printable(f"{distance:.3f}  {path}")
        )
