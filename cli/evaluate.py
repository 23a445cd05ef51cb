from pathlib import Path
from typing import Annotated

import typer

from ..errors import UsageError
from . import options


def evaluate(
    data: options.Data,
    recipes: Annotated[
        list[str] | None,
        typer.Option("--recipe", "-r", metavar="R", help="A built-in recipe or a TOML file. Repeat it to compare."),
    ] = None,
    model: options.Model = None,
    folds: options.Folds = None,
    holdout: Annotated[float | None, typer.Option(metavar="F", help="Score this share, such as 0.25.")] = None,
    split: Annotated[
        bool, typer.Option("--split", help="Fit on a manifest's train and valid; score its test.")
    ] = False,
    ignore_artists: options.IgnoreArtists = False,
    changes: options.Set = None,
    learning_curve: Annotated[
        bool, typer.Option("--learning-curve", help="Also fit on less data. --report does this too.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each recipe.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="F.html", help="Write a report with plots.")] = None,
    genre_from_tags: options.GenreFromTags = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure recipes or a saved model. By default: a manifest's split, or else five folds with artists apart."""
    import json

    from ..models.artifact import load_model
    from ..storage import require_writable
    from ..training.evaluate import evaluate_model, evaluate_recipe
    from ..training.library import read_library
    from ..training.measures import measure
    from ..training.plans import Plan
    from ..training.recipe import DEFAULT_RECIPE, load_recipe
    from ..training.tables import for_terminal
    from ..training.workers import start_workers

    if model and (recipes or changes or learning_curve or folds is not None or holdout is not None):
        raise UsageError("--model scores a saved model as it is; to fit again in folds, give --recipe instead")
    saved = load_model(model) if model else None
    chosen = [] if saved else [load_recipe(recipe, changes or ()) for recipe in recipes or [DEFAULT_RECIPE]]
    seed = chosen[0].fitting.seed if chosen else 0
    plan = Plan(folds=folds, holdout=holdout, split=split, by_artist=not ignore_artists, seed=seed)
    if report:
        require_writable(report, suffixes=(".html", ".htm"))
    with options.extra("dask"), start_workers(jobs, scheduler) as workers:
        library = read_library(data, workers, genre_from_tags=genre_from_tags)
        results = [measure(evaluate_model(saved, library, workers))] if saved else []
        for recipe in chosen:
            evaluation = evaluate_recipe(recipe, library, plan, workers, learning_curve=learning_curve or bool(report))
            results.append(measure(evaluation))
    if as_json:
        print(*map(json.dumps, results), sep="\n")
    else:
        print(*(table.as_text() for table in for_terminal(results)), sep="\n\n")
    if report:
        from ..training.report import write_report

        write_report(report, results)
