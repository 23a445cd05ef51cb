import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import AudioError, GenredError, UsageError
from ..text import clock, printable
from . import options, running

if TYPE_CHECKING:
    from ..models.summary import Summary
    from ..models.timeline import Stretch

_MOST_PLOTTED = 40


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.model
@options.as_json("a line of JSON for each file")
@click.option("--timeline", is_flag=True, help="List each file's stretches of one genre or state.")
@click.option("--audacity", is_flag=True, help="Print one file's timeline as Audacity labels.")
@click.option("--plot", metavar="F.png", type=options.PATH, help="Draw the timelines: PNG, SVG or PDF.")
@options.listening
@options.jobs
def classify(
    paths: tuple[Path, ...],
    model: str | None,
    as_json: bool,
    timeline: bool,
    audacity: bool,
    plot: Path | None,
    window: float | None,
    steadiness: float | None,
    jobs: int | None,
) -> None:
    """Tell the genre of files and folders, without a daemon."""
    import json
    from functools import partial

    from ..audio.folders import expand
    from ..audio.parallel import map_files
    from ..models import Listening, classify_file, load_model
    from ..models.catalogue import DEFAULT_MODEL
    from ..models.timeline import file_timeline

    files = expand(paths)
    if not files:
        raise GenredError(f"there are no audio files in {', '.join(map(str, paths))}")
    if audacity and (as_json or len(files) > 1):
        raise UsageError("--audacity labels one file, and does not go with --json")
    if plot:
        _require_plottable(plot, len(files))
    listening = Listening(**options.given(window=window, steadiness=steadiness))
    loaded = load_model(model or DEFAULT_MODEL)
    timeline = timeline or audacity or bool(plot)
    work = (
        partial(file_timeline, model=loaded, listening=listening) if timeline else partial(classify_file, model=loaded)
    )
    failed, plotted = False, []
    for path, result in zip(files, map_files(work, files, jobs), strict=True):
        if isinstance(result, AudioError):
            failed = True
            if as_json:
                print(json.dumps({"path": str(path), "error": str(result)}), flush=True)
            else:
                running.note(f"genred: {path}: {result}")
            continue
        summary, spans = result if isinstance(result, tuple) else (result, [])
        if as_json:
            extra = {"timeline": list(map(vars, spans))} if timeline else {}
            print(json.dumps({"path": str(path), **vars(summary), **extra}), flush=True)
        elif audacity:
            print(*(f"{span.start:.6f}\t{span.end:.6f}\t{printable(span.label)}" for span in spans), sep="\n")
        else:
            print(printable(f"{_verdict(summary):<36} {path}"), *map(_line, spans), sep="\n", flush=True)
        if plot:
            plotted.append((path.name, spans))
    if plot and plotted:
        _draw(plot, plotted)
    sys.exit(int(failed))


def _require_plottable(plot: Path, files: int) -> None:
    from ..storage import require_writable

    if plot.suffix.lower() not in (".png", ".svg", ".pdf") or files > _MOST_PLOTTED:
        raise UsageError(f"--plot draws up to {_MOST_PLOTTED} files into a .png, .svg or .pdf file")
    require_writable(plot)


def _draw(plot: Path, timelines: Sequence[tuple[str, Sequence["Stretch"]]]) -> None:
    from ..storage import atomic_write
    from ..training.evaluation import plots

    with atomic_write(plot) as file:
        file.write(plots.image_bytes(plots.timelines(timelines), plot.suffix[1:].lower()))


def _verdict(summary: "Summary") -> str:
    if summary.genre:
        return f"{summary.genre} {summary.confidence:.0%}"
    if summary.state != "music" or not summary.scores:
        return summary.state
    return f"unsure (nearest: {max(summary.scores, key=summary.scores.__getitem__)})"


def _line(span: "Stretch") -> str:
    confidence = "" if span.confidence is None else f" {span.confidence:.0%}"
    return printable(f"  {clock(span.start):>8} {clock(span.end):>8}  {span.label}{confidence}")
