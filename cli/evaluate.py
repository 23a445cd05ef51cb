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
    help="A built-in recipe or a TOML file. Repeat it to compare.",
)
@options.changes
@options.model
@options.folding
@click.option("--holdout", metavar="F", type=float, help="Score this share, such as 0.25.")
@click.option("--split", is_flag=True, help="Fit on a manifest's train and valid rows; score its test rows.")
@click.option("--learning-curve", is_flag=True, help="Also fit on less data. --report does this too.")
@options.as_json("a line of JSON for each recipe")
@click.option("--report", metavar="F.html", type=options.PATH, help="Write a report with plots.")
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
    """Measure recipes or a saved model. By default: a manifest's split, or else five folds with artists apart."""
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
    # Their libraries are slow to load, and were loaded while the workers were busy.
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
