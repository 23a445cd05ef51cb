from pathlib import Path

import click

from ..errors import UsageError
from . import options, running


@click.command()
@options.library
@click.option("--output", "-o", metavar="FILE", required=True, type=options.PATH, help="The model file to write.")
@click.option(
    "--from",
    "base",
    metavar="M",
    help="Start from this bundled or saved model: add DATA's new genres, and correct those it has. "
    "About ten files a genre are enough.",
)
@options.recipe
@options.changes
@options.workers
def train(
    data: tuple[Path, ...],
    genre_from_tags: bool | None,
    output: Path,
    base: str | None,
    recipe: str | None,
    changes: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Train a genre model on your own music, or teach one more genres.

    DATA is labelled music: a folder with a subfolder for each genre, M3U playlists named after their genres, or a CSV
    file with the columns path and genre. It prints the accuracy on files that it held out, and the files that look
    mislabelled. Other commands use the new model with --model.

    \b
    Examples:
      genred train ~/Music -o mine.joblib                    # ~/Music/jazz/*.mp3, ~/Music/soul/*.flac, ...
      genred train ~/Lessons --from musicnn -o mine.joblib   # keep the bundled genres, and add yours
    """
    from ..models.artifact import require_replaceable, save_model
    from ..models.catalogue import load_model
    from ..models.model import Model
    from ..training.data.library import read_library
    from ..training.debrief import debrief_teaching, debrief_training
    from ..training.recipe import DEFAULT_RECIPE, load_recipe
    from ..training.teach import teach
    from ..training.train import train_and_validate
    from .model import describe

    if base is not None and (recipe or changes):
        raise UsageError(
            "--from keeps its model's recipe; leave out --recipe and --set, or train afresh without --from"
        )
    require_replaceable(output)
    start = load_recipe(recipe or DEFAULT_RECIPE, changes) if base is None else load_model(base)
    with running.workers(jobs, scheduler, [start.front_end]) as workers:
        library = read_library(data, workers, genre_from_tags=genre_from_tags)
        if isinstance(start, Model):
            taught = teach(start, library, workers, name=output.stem)
            model, debrief = taught.model, debrief_teaching(taught)
        else:
            model, predictions = train_and_validate(library, start, workers, name=output.stem)
            debrief = debrief_training(predictions)
    save_model(model, output)
    print(describe(model, output), debrief, sep="\n\n")
