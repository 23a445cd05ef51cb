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
    from .classify_report import ClassifyReport

_MOST_PLOTTED = 40


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.model
@options.as_json("a line of JSON for each file")
@click.option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
@click.option("--tracks", is_flag=True, help="Split each recording into songs, with the total time of each genre.")
@click.option("--timeline", is_flag=True, help="List when each genre, speech, noise or silence begins and ends.")
@click.option("--audacity", is_flag=True, help="Print one file's timeline, or its --tracks, as Audacity labels.")
@click.option("--plot", metavar="F.png", type=options.PATH, help="Draw the timelines or --tracks: PNG, SVG or PDF.")
@click.option("--no-index", is_flag=True, help="Analyse every file again, and cache nothing.")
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
    """Tell the genre, tempo and mood of audio files and folders.

    Each file gets a line: its genre with the model's confidence, its tempo in beats a minute, and its energy (E) and
    valence (V, sad to happy) from 0 to 1. A file that is mostly speech, noise or silence says so instead. Results are
    cached in an index, so only new and changed files are analysed.

    For a long recording, such as a radio show, --tracks finds the songs in it, and --timeline shows how the label
    changes. --window and --steadiness affect only those two, and neither uses the index.

    \b
    Examples:
      genred classify song.mp3
      genred classify ~/Music --csv > music.csv
      genred classify show.mp3 --tracks --plot show.png
    """
    from ..models import Listening
    from .classify_report import ClassifyReport
    from .collection import named_files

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
    report = ClassifyReport("json" if as_json else "csv" if as_csv else "audacity" if audacity else "text")
    if tracks or timeline or audacity or plot:
        _segment(list(map(Path, files)), model, listening, report, tracks, plot, jobs)
    else:
        from ..library.index import Index

        with Index(model, running.note, jobs=jobs, is_kept=not no_index) as index:
            for entry in index.entries(files, "summary" if as_json else None, announce=False):
                report.show_entry(entry)
    sys.exit(int(report.has_failed))


def _segment(
    files: Sequence[Path],
    model: str | None,
    listening: "Listening",
    report: "ClassifyReport",
    tracks: bool,
    plot: Path | None,
    jobs: int | None,
) -> None:
    from functools import partial

    from ..common.parallel import map_files
    from ..models.catalogue import DEFAULT_MODEL, load_model
    from ..models.timeline import file_timeline
    from ..models.tracks.recording import file_tracks
    from .classify_report import Segmentation

    segment: Callable[..., Any] = file_tracks if tracks else file_timeline
    describe: Callable[[Any], Segmentation] = Segmentation.of_tracks if tracks else Segmentation.of_timeline
    work = partial(segment, model=load_model(model or DEFAULT_MODEL), listening=listening)
    plotted = []
    for path, result in zip(files, map_files(work, files, jobs), strict=True):
        found = result if isinstance(result, AudioError) else describe(result)
        report.show_segmentation(path, found)
        if plot and isinstance(found, Segmentation):
            plotted.append((path.name, found.breaks + found.stretches))
    if plot and any(stretches for _, stretches in plotted):
        _draw(plot, plotted)
    elif plot and not report.has_failed:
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
