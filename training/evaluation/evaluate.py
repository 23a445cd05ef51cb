"""Scoring clips with models that have not seen them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...audio.decode import FILE_HOPS
from ...common.blocks import in_blocks
from ...common.units import HOP_SECONDS, Array
from ...errors import UsageError
from ...models.model import Model
from ...models.summary import Summary, Tally
from ..data.clip import Clip
from ..data.feature_store import FeatureStore, Survey
from ..data.folds import balanced_subset, genre_indices
from ..data.genres import respell
from ..data.library import report_unknown_second_genres, require_genres
from ..fit import Vocabulary, cache_augmentations, fit
from ..parts.calibrate import window_means
from ..recipe import Recipe
from ..workers import ALONE, Workers
from .plans import Plan, Split

WINDOW_SECONDS = (1, 2, 5, 10, 20, 30)
_CURVE_SHARES = (0.125, 0.25, 0.5)
_CLIPS_A_TASK = 32


class Outcome(NamedTuple):
    """`windows` maps a length in seconds to the share of such windows that are right."""

    clip: Clip
    summary: Summary
    windows: Mapping[int, float] = {}

    @property
    def ranking(self) -> list[str]:
        scores = self.summary.scores
        return sorted(scores, key=scores.__getitem__, reverse=True)

    @property
    def right(self) -> bool:
        """Whether the top score is for the clip's genre, or for its second one."""
        return any(map(self.clip.accepts, self.ranking[:1]))


class SplitResult(NamedTuple):
    """An outcome for each held-out clip of one split, in order, and the vocabulary that was fitted for it."""

    outcomes: list[Outcome]
    vocabulary: Vocabulary


@dataclass
class Evaluation:
    """`learning_curve` maps a mean number of training clips to the accuracy that they gave.

    `unreadable` has the files that are in no figure, and why; `unusable` has their clips and those with no music.
    `conflicts` are sets of copies that differ in genre, and `left_out` the genres that were not scored.
    `vocabularies` has the one that was fitted in each split.
    """

    name: str
    method: str
    outcomes: list[Outcome]
    learning_curve: dict[int, float] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    unusable: dict[Clip, str] = field(default_factory=dict)
    conflicts: list[list[Clip]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    settings: Mapping[str, Any] = field(default_factory=dict)
    vocabularies: Sequence[Vocabulary] = ()

    @property
    def accuracy(self) -> float:
        return sum(outcome.right for outcome in self.outcomes) / len(self.outcomes)

    def note_faults(self, clips: Sequence[Clip], survey: Survey) -> None:
        self.unreadable = survey.unreadable
        self.unusable = {clip: survey.skipped[clip.path] for clip in clips if clip.path in survey.skipped}
        self.conflicts = survey.conflicts
        self.left_out = sorted({clip.genre for clip in clips} - {outcome.clip.genre for outcome in self.outcomes})


def _judge(model: Model, store: FeatureStore, clips: Sequence[Clip]) -> list[Outcome]:
    """Each clip's answer, as `genred classify` would give it, and how its shorter windows fare."""
    return [_judge_clip(model, store, clip) for clip in clips]


def _judge_clip(model: Model, store: FeatureStore, clip: Clip) -> Outcome:
    features = store.get(clip.path)
    vectors = np.concatenate(list(map(model.vectors, in_blocks(features.hops, FILE_HOPS))))
    tally = Tally()
    tally.add(features.decisions, vectors)
    music = vectors[features.hops["admitted"]]
    lengths = [seconds for seconds in WINDOW_SECONDS if seconds <= len(vectors) * HOP_SECONDS]
    if not len(music) or not lengths:
        return Outcome(clip, tally.summarise_genre(model), dict.fromkeys(lengths, 0.0))
    hops = np.divide(lengths, HOP_SECONDS)
    means, which = window_means(music, tuple(min(len(music), round(length)) for length in hops))
    probabilities, _ = model.assess(means * hops[which, None], hops[which])
    is_right = np.array(list(map(clip.accepts, model.labels)))[probabilities.argmax(axis=1)]
    shares = np.bincount(which, is_right) / np.bincount(which)
    return Outcome(clip, tally.summarise_genre(model), dict(zip(lengths, shares.tolist(), strict=True)))


def _judge_many(model: Model, store: FeatureStore, clips: Sequence[Clip], workers: Workers) -> list[Outcome]:
    tasks = in_blocks(clips, _CLIPS_A_TASK)
    return [outcome for part in workers.map(partial(_judge, model, store), tasks, "Scoring") for outcome in part]


def evaluate_model(model: Model, library: Sequence[Clip], workers: Workers) -> Evaluation:
    """A saved model on the test clips, or on every clip of a library that has no split."""
    clips = [clip for clip in library if clip.split in ("test", "")]
    if not clips:
        raise UsageError("the manifest has no test rows; mark some, or remove its split column")
    clips = respell(clips, model.labels)
    if unknown := sorted({clip.genre for clip in clips} - set(model.labels)):
        workers.report(f"the model does not know {', '.join(unknown)}, so those clips count as wrong")
    report_unknown_second_genres(clips, model.labels, workers)
    store = FeatureStore(model.front_end, model.detector)
    survey = store.survey(clips, workers)
    if not (readable := [clip for clip in clips if clip.path in survey.fingerprints]):
        raise UsageError("none of the files to score can be read; see the reasons above")
    outcomes = _once_a_track(_judge_many(model, store, readable, workers))
    part = "the test part" if any(clip.split for clip in clips) else "every clip"
    method = f"a saved model on {part}; it may have been trained on the same artists"
    evaluation = Evaluation(model.name, method, outcomes, settings=model.recipe)
    evaluation.note_faults(clips, survey)
    return evaluation


def evaluate_recipe(
    recipe: Recipe,
    library: Sequence[Clip],
    plan: Plan,
    workers: Workers,
    *,
    learning_curve: bool = False,
    vocabularies: Sequence[Vocabulary] = (),
) -> Evaluation:
    """Fit every stage afresh inside each of the plan's splits, and score the clips that the split holds out.

    `vocabularies` may be those of an evaluation that differed from this one only in its recipe's scorer.
    """
    clips = plan.clips_used(library, workers)
    report_unknown_second_genres(clips, {clip.genre for clip in clips}, workers)
    store = FeatureStore(recipe.front_end)
    survey = store.survey(clips, workers)
    splits, method = plan.divide(clips, survey, workers)
    if vocabularies:
        splits = [split._replace(vocabulary=its) for split, its in zip(splits, vocabularies, strict=True)]
    results = run_splits(recipe, store, splits, workers)
    outcomes, vocabularies = _pooled(results), [result.vocabulary for result in results]
    evaluation = Evaluation(
        recipe.name, method, outcomes, settings=recipe.model_dump(mode="json"), vocabularies=vocabularies
    )
    evaluation.note_faults(library, survey)
    if learning_curve:
        for share in _CURVE_SHARES:
            smaller = [_shrunk(split, share, recipe.fitting.seed) for split in splits]
            outcomes = _pooled(run_splits(uncalibrated(recipe), store, smaller, workers))
            evaluation.learning_curve[_mean_size(smaller)] = Evaluation("", "", outcomes).accuracy
        evaluation.learning_curve[_mean_size(splits)] = evaluation.accuracy
    return evaluation


def uncalibrated(recipe: Recipe) -> Recipe:
    """Calibration never changes the top score, so a measure of accuracy alone can skip its folds."""
    return recipe.changed({"fitting.calibration_folds": 0})


def run_splits(recipe: Recipe, store: FeatureStore, splits: Sequence[Split], workers: Workers) -> list[SplitResult]:
    """Fit a model on each split's training clips, and score its held-out ones."""
    cache_augmentations(
        recipe, store, list(dict.fromkeys(clip for split in splits for clip in split.training)), workers
    )
    work = partial(_fit_and_judge, recipe, store)
    # A last split that would keep one core busy and the others idle is spread over all of them instead.
    spread_last = len(splits) == 1 or (not workers.cluster and len(splits) % workers.cores == 1)
    parts = list(workers.map(partial(work, ALONE), splits[:-1] if spread_last else splits, f"Fitting {recipe.name}"))
    if spread_last:
        parts.append(work(workers, splits[-1]))
    return parts


def _pooled(results: Sequence[SplitResult]) -> list[Outcome]:
    return _once_a_track([outcome for result in results for outcome in result.outcomes])


def _once_a_track(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A track in two playlists is two clips, with the same right answers."""
    unique: dict[tuple[str, frozenset[str]], Outcome] = {}
    for outcome in outcomes:
        clip = outcome.clip
        unique.setdefault((os.path.realpath(clip.path), frozenset((clip.genre, clip.also, *clip.further))), outcome)
    return list(unique.values())


def _fit_and_judge(recipe: Recipe, store: FeatureStore, workers: Workers, split: Split) -> SplitResult:
    require_genres(split.training, fewest=1)
    model = fit(recipe, store, split.training, split.groups, workers, split.vocabulary)
    outcomes = _judge_many(model, store, split.held_out, workers)
    return SplitResult(outcomes, Vocabulary(model.projection, model.quantiser))


def _shrunk(split: Split, share: float, seed: int) -> Split:
    genres = genre_indices(split.training)
    kept: Array = balanced_subset(genres, max(round(share * len(genres)), genres.max() + 1), seed)
    return Split([split.training[index] for index in kept], split.groups[kept], split.held_out)


def _mean_size(splits: Sequence[Split]) -> int:
    return round(sum(len(split.training) for split in splits) / len(splits))
