from pathlib import Path
from typing import Annotated

import typer

from . import options


def train(
    data: options.Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")],
    recipe: options.Recipe = None,
    changes: options.Set = None,
    genre_from_tags: options.GenreFromTags = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model on your own music. A manifest's test and excluded rows are left out."""
    from ..models.artifact import require_replaceable, save_model
    from ..training.library import read_library
    from ..training.recipe import DEFAULT_RECIPE, load_recipe
    from ..training.train import train as train_model
    from ..training.workers import start_workers
    from .model import describe

    chosen = load_recipe(recipe or DEFAULT_RECIPE, changes or ())
    require_replaceable(output)
    with options.extra("dask"), start_workers(jobs, scheduler) as workers:
        model = train_model(
            read_library(data, workers, genre_from_tags=genre_from_tags), chosen, workers, name=output.stem
        )
    save_model(model, output)
    print(describe(model, output))
