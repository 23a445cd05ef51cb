import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import AudioError, GenredError, UsageError
from . import options, running

if TYPE_CHECKING:
    from ..models import Listening
    from ..models.timeline import Stretch
    from .verdicts import Printer

_MOST_PLOTTED = 40


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.model
@options.as_json("a line of JSON for each file")
@click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
@click.option("--tracks", is_flag=True, help="Split each recording into its tracks, with totals by genre and state.")
@click.option("--timeline", is_flag=True, help="List each file's stretches of one genre or state.")
@click.option("--audacity", is_flag=True, help="Print one file's tracks or timeline as Audacity labels.")
@click.option("--plot", metavar="F.png", type=options.PATH, help="Draw the tracks or timelines: PNG, SVG or PDF.")
@click.option("--no-index", is_flag=True, help="Hear every file again, and keep no result.")
@options.listening
@options.jobs
def classify(
    paths: tuple[Path, ...],
    model: str | None,
    as_json: bool,
    as_csv: bool,
    tracks: bool,
    timeline: bool,
    audacity: bool,
    plot: Path | None,
    no_index: bool,
    window: float | None,
    steadiness: float | None,
    jobs: int | None,
) -> None:
    """Tell the genre, tempo and mood of files and folders, without a daemon."""
    from ..models import Listening
    from .collection import named_files
    from .verdicts import Printer

    files = named_files(paths)
    if as_csv and (as_json or audacity):
        raise UsageError("--csv, --json and --audacity are three forms of output; choose one")
    if audacity and (as_json or len(files) > 1):
        raise UsageError("--audacity labels one file, and does not go with --json")
    if tracks and timeline:
        raise UsageError("--tracks and --timeline are two ways to divide a recording; choose one")
    if plot:
        _require_plottable(plot, len(files))
    listening = Listening(**options.given(window=window, steadiness=steadiness))
    printer = Printer("json" if as_json else "csv" if as_csv else "audacity" if audacity else "text")
    if tracks or timeline or audacity or plot:
        _divide(list(map(Path, files)), model, listening, printer, tracks, plot, jobs)
    else:
        from ..library.index import Index

        with Index(model, running.note, jobs=jobs, is_kept=not no_index) as index:
            for entry in index.entries(files, "summary" if as_json else None, announce=False):
                printer.show_entry(entry)
    sys.exit(int(printer.has_failed))


def _divide(
    files: Sequence[Path],
    model: str | None,
    listening: "Listening",
    printer: "Printer",
    tracks: bool,
    plot: Path | None,
    jobs: int | None,
) -> None:
    from functools import partial

    from ..common.parallel import map_files
    from ..models.catalogue import DEFAULT_MODEL, load_model
    from ..models.timeline import file_timeline
    from ..models.tracks.recording import file_tracks
    from .verdicts import Findings

    divide: Callable[..., Any] = file_tracks if tracks else file_timeline
    work = partial(divide, model=load_model(model or DEFAULT_MODEL), listening=listening)
    plotted = []
    for path, result in zip(files, map_files(work, files, jobs), strict=True):
        found = result if isinstance(result, AudioError) else Findings.of(result)
        printer.show_findings(path, found)
        if plot and isinstance(found, Findings):
            plotted.append((path.name, found.breaks + found.stretches))
    if plot and any(stretches for _, stretches in plotted):
        _draw(plot, plotted)
    elif plot and not printer.has_failed:
        raise GenredError(f"there are no tracks to draw in {plot}; try --timeline")


def _require_plottable(plot: Path, files: int) -> None:
    from ..common.storage import require_writable

    if plot.suffix.lower() not in (".png", ".svg", ".pdf") or files > _MOST_PLOTTED:
        raise UsageError(f"--plot draws up to {_MOST_PLOTTED} files into a .png, .svg or .pdf file")
    require_writable(plot)


def _draw(plot: Path, timelines: Sequence[tuple[str, Sequence["Stretch"]]]) -> None:
    from ..common.storage import atomic_write
    from ..training.evaluation import plots

    with atomic_write(plot) as file:
        file.write(plots.image_bytes(plots.timelines(timelines), plot.suffix[1:].lower()))
