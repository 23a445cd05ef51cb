from pathlib import Path
from typing import Annotated

import typer

from ..text import printable
from . import options


def tune(
    data: options.Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="F.toml", help="The recipe file to write.")],
    recipe: options.Recipe = None,
    choices: Annotated[
        list[str] | None,
        typer.Option(
            "--try", metavar="K=A,B,C", help="Values to try. Repeatable. Default: the recipe's main settings."
        ),
    ] = None,
    changes: options.Set = None,
    folds: options.Folds = None,
    ignore_artists: options.IgnoreArtists = False,
    genre_from_tags: options.GenreFromTags = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Search for better settings, one at a time, and write the winning recipe. Test rows are never used."""
    from ..storage import require_writable
    from ..training import tune as search
    from ..training.library import read_library
    from ..training.plans import DEFAULT_FOLDS, Plan
    from ..training.recipe import DEFAULT_RECIPE, load_recipe
    from ..training.workers import start_workers

    start = load_recipe(recipe or DEFAULT_RECIPE, changes or ())
    values = search.parse_choices(start, choices or ())
    plan = Plan(folds=DEFAULT_FOLDS if folds is None else folds, by_artist=not ignore_artists, seed=start.fitting.seed)
    require_writable(output, suffixes=(".toml",))
    with options.extra("dask"), start_workers(jobs, scheduler) as workers:
        for step in search.tune(
            start, read_library(data, workers, genre_from_tags=genre_from_tags), values, plan, workers
        ):
            print(printable(f"{step.accuracy:6.1%}  {'kept' if step.kept else '    '}  {step.change}"), flush=True)
            if step.kept:
                search.write_recipe(output, step.best)
    print(printable(f"Wrote {output}: {step.best_accuracy:.1%} in {step.method}."))
    print("The best of many trials flatters; measure it on other clips with `genred evaluate`.")
