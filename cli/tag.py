import sys
from pathlib import Path

import click

from . import options, running


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--write", is_flag=True, help="Change the files. Without this, only show what would be written.")
@click.option("--overwrite", is_flag=True, help="Also replace a genre or BPM that a file has.")
@options.model
@options.jobs
def tag(paths: tuple[Path, ...], write: bool, overwrite: bool, model: str | None, jobs: int | None) -> None:
    """Write genre, BPM, energy and valence into the tags of MP3, FLAC, Ogg, Opus and M4A files.

    Without --write, it only shows what it would change. A file keeps a genre or BPM that it already has, and gets no
    genre if the model is unsure. Energy and valence (sad to happy) run from 0 to 1, and go into the tags GENRED_ENERGY
    and GENRED_VALENCE. The audio is not re-encoded. Results are cached in an index, so only new and changed files are
    analysed.

    \b
    Examples:
      genred tag ~/Music
      genred tag ~/Music --write
    """
    from ..library.index import Index
    from ..library.tagging import Tagger
    from .collection import named_files
    from .tag_report import TagReport

    files, report = named_files(paths), TagReport(write=write)
    with Index(model, running.note, jobs=jobs) as index:
        for outcome in Tagger(index, write=write, overwrite=overwrite).tag(files):
            report.show(outcome)
    report.show_totals()
    sys.exit(int(report.has_failed))
