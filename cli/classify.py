from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import AudioError, GenredError
from ..text import printable
from . import options

if TYPE_CHECKING:
    from ..models.summary import Summary


def classify(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Audio files, and folders to search.")],
    model: options.Model = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each file.")] = False,
    jobs: options.Jobs = None,
) -> None:
    """Tell the genre of files, without a daemon."""
    import json
    from functools import partial

    from ..audio.folders import expand
    from ..audio.parallel import map_files
    from ..models import classify_file, load_model
    from ..models.artifact import DEFAULT_MODEL

    work = partial(classify_file, model=load_model(model or DEFAULT_MODEL))
    files = expand(paths)
    if not files:
        raise GenredError(f"there are no audio files in {', '.join(map(str, paths))}")
    failed = False
    for path, result in zip(files, map_files(work, files, jobs), strict=True):
        failed |= isinstance(result, AudioError)
        if as_json:
            fields = {"error": str(result)} if isinstance(result, AudioError) else vars(result)
            print(json.dumps({"path": str(path), **fields}), flush=True)
        elif isinstance(result, AudioError):
            options.note(f"genred: {path}: {result}")
        else:
            print(printable(f"{_verdict(result):<36} {path}"), flush=True)
    raise typer.Exit(int(failed))


def _verdict(summary: "Summary") -> str:
    if summary.genre:
        return f"{summary.genre} {summary.confidence:.0%}"
    if summary.state != "music" or not summary.scores:
        return summary.state
    nearest = max(summary.scores, key=summary.scores.__getitem__)
    return f"unsure (nearest: {nearest} {summary.scores[nearest]:.0%})"
