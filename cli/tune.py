from pathlib import Path

import click

from ..common.text import printable
from . import options, running


@click.command()
@options.library
@click.option("--output", "-o", metavar="F.toml", required=True, type=options.PATH, help="The recipe file to write.")
@options.recipe
@click.option(
    "--try",
    "choices",
    metavar="K=A,B,C",
    multiple=True,
    help="A setting and its values to try. Repeatable. By default, the usual values of the recipe's main settings.",
)
@options.changes
@options.folding
@options.workers
def tune(
    data: tuple[Path, ...],
    genre_from_tags: bool | None,
    output: Path,
    recipe: str | None,
    choices: tuple[str, ...],
    changes: tuple[str, ...],
    folds: int | None,
    ignore_artists: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Search for the training settings that suit your music best.

    DATA is labelled music, as for `genred train`. It changes one setting of a recipe at a time, measures the accuracy
    by cross-validation, and keeps each change that is no worse. The best settings are written as a recipe file to
    train with. A CSV file's test rows are never used.

    \b
    Example:
      genred tune ~/Music -r plsa --try words=500,1000,2000 --try topics=10,40 -o best.toml
      genred train ~/Music -r best.toml -o mine.joblib
    """
    from ..common.storage import require_writable
    from ..training.data.library import read_library
    from ..training.evaluation import tune as search
    from ..training.evaluation.plans import DEFAULT_FOLDS, Plan
    from ..training.recipe import DEFAULT_RECIPE, load_recipe

    require_writable(output, suffixes=(".toml",))
    start = load_recipe(recipe or DEFAULT_RECIPE, changes)
    values = search.parse_choices(start, choices)
    plan = Plan(folds=DEFAULT_FOLDS if folds is None else folds, by_artist=not ignore_artists, seed=start.fitting.seed)
    with running.workers(jobs, scheduler, [start.front_end]) as workers:
        for step in search.tune(
            start, read_library(data, workers, genre_from_tags=genre_from_tags), values, plan, workers
        ):
            print(printable(f"{step.accuracy:6.1%}  {'kept' if step.kept else '    '}  {step.change}"), flush=True)
            if step.kept:
                search.write_recipe(output, step.best)
    print(printable(f"Wrote {output}: {step.best_accuracy:.1%} in {step.method}."))
    print("The best of many trials flatters; measure it on other clips with `genred evaluate`.")
