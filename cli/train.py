from pathlib import Path

import click

from . import options, running


@click.command()
@options.library
@click.option("--output", "-o", metavar="FILE", required=True, type=options.PATH, help="The model file to write.")
@options.recipe
@options.changes
@options.workers
def train(
    data: tuple[Path, ...],
    genre_from_tags: bool,
    output: Path,
    recipe: str | None,
    changes: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Train a model on your own music. DATA is a folder of genre folders, or a manifest CSV."""
    from ..models.artifact import require_replaceable, save_model
    from ..training.data.library import read_library
    from ..training.recipe import DEFAULT_RECIPE, load_recipe
    from ..training.train import train as train_model
    from .model import describe

    require_replaceable(output)
    chosen = load_recipe(recipe or DEFAULT_RECIPE, changes)
    with running.workers(jobs, scheduler, [chosen.front_end]) as workers:
        model = train_model(
            read_library(data, workers, genre_from_tags=genre_from_tags), chosen, workers, name=output.stem
        )
    save_model(model, output)
    print(describe(model, output))
