"""Greedy coordinate search: one setting at a time, keeping a value that is no worse than the best so far.

After Charami et al., "Performance evaluation of TreeQ and LVQ classifiers for music information retrieval".
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from ...common.storage import atomic_write
from ...errors import UsageError
from ..data.clip import Clip
from ..data.library import for_training
from ..recipe import Recipe, parse_value, split_setting
from ..workers import Workers
from .evaluate import evaluate_recipe, uncalibrated
from .plans import Plan

Choices = dict[str, list[Any]]

_FRAMES: Choices = {"window_ms": [25, 50, 100], "step_ms": [12.5, 25, 50], "deltas": [0, 1]}
_USUAL_CHOICES: dict[str, Choices] = {
    "mfcc": _FRAMES | {"coefficients": [12, 19]},
    "lpc": _FRAMES | {"order": [12, 20], "cepstra": [False, True]},
    "kmeans": {"words": [256, 1000, 2000]},
    "tree": {"leaves": [100, 500, 2000]},
    "olvq1": {"prototypes": [100, 500, 1500], "neighbours": [1, 3, 5]},
    "gmm": {"components": [10, 20, 30]},
    "plsa": {"topics": [10, 20, 40]},
    "network": {"hidden": [128, 256, 512], "linear_share": [0.2, 0.4, 0.7], "balance": [0.5, 1]},
    "templates": {"distance": ["cosine", "euclidean"]},
}


class Step(NamedTuple):
    """One trial, and the best recipe after it."""

    change: str
    accuracy: float
    kept: bool
    best: Recipe
    best_accuracy: float
    method: str


def parse_choices(recipe: Recipe, texts: Iterable[str]) -> Choices:
    """From `key=a,b,c` texts; with none, the usual choices for the recipe's parts. Every value is checked now."""
    choices = {
        key: [parse_value(value.strip()) for value in values.split(",")] for key, values in map(split_setting, texts)
    }
    choices = choices or {
        f"{section}.{setting}": values
        for section, part in recipe.model_dump().items()
        if isinstance(part, dict)
        for setting, values in _USUAL_CHOICES.get(part.get("kind", ""), {}).items()
    }
    for key, values in choices.items():
        for value in values:
            recipe.changed({key: value})
    return choices


def tune(recipe: Recipe, library: Sequence[Clip], choices: Choices, plan: Plan, workers: Workers) -> Iterator[Step]:
    """Every trial uses the same folds of the train and valid clips."""
    clips = for_training(library)
    of_best = evaluate_recipe(uncalibrated(recipe), clips, plan, workers)
    best, tried = recipe, [recipe]
    yield Step("as given", of_best.accuracy, True, best, of_best.accuracy, of_best.method)
    for key, values in choices.items():
        for value in values:
            try:
                candidate = best.changed({key: value})
            except UsageError as error:  # it clashes with a value that has been kept
                workers.report(f"not tried: {error}")
                continue
            if candidate in tried:
                continue
            tried.append(candidate)
            # The stages before the scorer can be the slowest to fit, and a change to it leaves them as they are.
            is_scorer_only = candidate.model_copy(update={"scorer": best.scorer}) == best
            vocabularies = of_best.vocabularies if is_scorer_only else ()
            trial = evaluate_recipe(uncalibrated(candidate), clips, plan, workers, vocabularies=vocabularies)
            if kept := trial.accuracy >= of_best.accuracy:
                best, of_best = candidate, trial
            yield Step(f"{key}={value}", trial.accuracy, kept, best, of_best.accuracy, trial.method)


def write_recipe(path: Path, recipe: Recipe) -> None:
    sections = recipe.model_dump(exclude={"name"}, exclude_none=True)
    with atomic_write(path) as file:
        tomli_w.dump(
            {name: dict(sorted(part.items(), key=lambda item: item[0] != "kind")) for name, part in sections.items()},
            file,
        )
