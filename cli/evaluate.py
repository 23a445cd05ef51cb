from pathlib import Path

import click

from ..errors import UsageError
from . import options, running


@click.command()
@options.library
@click.option(
    "--recipe",
    "-r",
    "recipes",
    metavar="R",
    multiple=True,
    help="A built-in recipe (see `genred train --help`) or a TOML file. Repeat it to compare recipes.",
)
@options.changes
@options.model
@options.folding
@click.option(
    "--holdout", metavar="F", type=float, help="Hold out this share of the files, such as 0.25, instead of using folds."
)
@click.option("--split", is_flag=True, help="Train on a CSV file's train and valid rows; score its test rows.")
@click.option(
    "--learning-curve", is_flag=True, help="Also train on fewer files, to show if more would help. --report does too."
)
@options.as_json("a line of JSON for each recipe")
@click.option("--report", metavar="F.html", type=options.PATH, help="Also write a web page with tables and plots.")
@options.workers
def evaluate(
    data: tuple[Path, ...],
    genre_from_tags: bool | None,
    recipes: tuple[str, ...],
    changes: tuple[str, ...],
    model: str | None,
    folds: int | None,
    ignore_artists: bool,
    holdout: float | None,
    split: bool,
    learning_curve: bool,
    as_json: bool,
    report: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Measure how often a model is right on your music, and find mislabelled files.

    DATA is labelled music, as for `genred train`. A recipe, which is a method and its settings, is trained on part of
    the files and scored on the rest: by five-fold cross-validation that keeps each artist in one fold, or on the test
    rows of a CSV file that has some. With --model, a finished model is scored and nothing is trained.

    \b
    Examples:
      genred evaluate ~/Music -r light -r plsa --report report.html   # which recipe is better?
      genred evaluate ~/Unheard --model mine.joblib
    """
    import json

    from ..common.storage import require_writable
    from ..models.catalogue import load_model
    from ..training.data.library import read_library
    from ..training.evaluation.evaluate import evaluate_model, evaluate_recipe
    from ..training.evaluation.plans import Plan
    from ..training.recipe import DEFAULT_RECIPE, load_recipe

    if model and (recipes or changes or learning_curve or folds is not None or holdout is not None):
        raise UsageError("--model scores a saved model as it is; to fit again in folds, give --recipe instead")
    if report:
        require_writable(report, suffixes=(".html", ".htm"))
    saved = load_model(model) if model else None
    chosen = [] if saved else [load_recipe(recipe, changes) for recipe in recipes or [DEFAULT_RECIPE]]
    seed = chosen[0].fitting.seed if chosen else 0
    plan = Plan(folds=folds, holdout=holdout, split=split, by_artist=not ignore_artists, seed=seed)
    front_ends = [saved.front_end] if saved else [recipe.front_end for recipe in chosen]
    with running.workers(jobs, scheduler, front_ends) as workers:
        library = read_library(data, workers, genre_from_tags=genre_from_tags)
        evaluations = [evaluate_model(saved, library, workers)] if saved else []
        for recipe in chosen:
            evaluation = evaluate_recipe(recipe, library, plan, workers, learning_curve=learning_curve or bool(report))
            evaluations.append(evaluation)
    # These modules are slow to import, so the evaluation preloaded their libraries while it waited for its workers.
    from ..training.evaluation.results import results_of
    from ..training.evaluation.tables import for_terminal

    results = results_of(evaluations, data, plan, model)
    if as_json:
        print(*map(json.dumps, results), sep="\n")
    else:
        print(for_terminal(results))
    if report:
        from ..training.evaluation.report import write_report

        write_report(report, results)
