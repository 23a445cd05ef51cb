"""Teaching, or few-shot learning: adding or correcting a trained model's genres without its training data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..audio.decode import FILE_HOPS
from ..common.blocks import in_blocks
from ..common.units import Array
from ..errors import UsageError
from ..models.artifact import MOST_LABELS
from ..models.model import Model
from ..models.scorers import unit_length
from .data.augment import Augment, Augmenter
from .data.clip import Clip
from .data.feature_store import FeatureStore
from .data.folds import balanced_subset, group_clips, held_out_parts
from .data.genres import respell
from .data.library import for_training, leave_out_small_genres
from .fit import Predictions
from .parts.prototypes import COPIES_WEIGHT, prototypes_from, share_lost, with_exemplars, with_prototype
from .workers import Workers, one_thread

_COPIES = 4
_FOLDS = 5
_MOST_CLIPS = 3000
# Each prototype costs time at every hop.
_MOST_PROTOTYPES = 1000


class Taught(NamedTuple):
    """`before` and `after` are for clips that were held out in turn. `lost` is as in `share_lost`."""

    model: Model
    genres: list[str]
    before: Predictions
    after: Predictions
    lost: float | None


class _Examples(NamedTuple):
    """For each clip: its genre, its count of hops, its mean vector, and that over its augmented copies too."""

    genres: Array
    hops: Array
    means: Array
    augmented_means: Array

    def of(self, chosen: Array) -> "_Examples":
        return _Examples(*(column[chosen] for column in self))

    def probabilities(self, model: Model) -> Array:
        return model.assess(self.means * self.hops[:, None], self.hops).probabilities


def teach(base: Model, library: Sequence[Clip], workers: Workers, *, name: str) -> Taught:
    """`base` with the genres of the library's train and valid clips. One genre, and one clip, are enough."""
    listed = respell(for_training(library), base.labels)
    store = FeatureStore(base.front_end, base.detector)
    survey = store.survey(listed, workers)
    clips = leave_out_small_genres(survey.musical, workers, fewest=1, expected={clip.genre for clip in listed})
    if not clips:
        raise UsageError("none of the files can be learnt from; give a folder with a folder of music for each genre")
    labels = [*base.labels, *sorted({clip.genre for clip in clips} - set(base.labels))]
    if len(labels) > MOST_LABELS:
        raise UsageError(f"a model holds at most {MOST_LABELS} genres, and this one would have {len(labels)}")
    genres = np.array([labels.index(clip.genre) for clip in clips])
    chosen = balanced_subset(genres, _MOST_CLIPS, seed=0)
    clips = [clips[index] for index in chosen]
    copies = _COPIES if base.recipe.get("augment", {}).get("copies") else 0
    mean_vectors = partial(_mean_vectors, base, store, Augment(on_air=2).augmenter(), copies)
    described = workers.map(mean_vectors, [clip.path for clip in clips], "Augmenting")
    examples = _Examples(genres[chosen], *map(np.array, zip(*described, strict=True)))
    groups, lone = group_clips(clips, survey.fingerprints, by_artist=True)

    with one_thread():
        base = replace(base, prototypes=base.prototypes or prototypes_from(base.open_set))
        model = _learn(base, labels, examples)
        after = np.full((len(clips), len(labels)), np.nan, np.float32)
        for mask in held_out_parts(examples.genres, groups, _FOLDS, seed=0):
            after[mask] = examples.of(mask).probabilities(_learn(base, labels, examples.of(~mask)))
        held_out = np.flatnonzero(~np.isnan(after[:, 0]) & [clip.genre not in lone for clip in clips])
        before = examples.probabilities(base)[held_out]
    taught = Counter(base.trained_on.get("taught", {})) + Counter(clip.genre for clip in clips)
    notes = base.trained_on | {"taught": dict(sorted(taught.items())), "taught_from": base.name}
    held_out_clips = [clips[index] for index in held_out]
    assert base.prototypes
    assert model.prototypes
    return Taught(
        replace(model, name=name, trained_on=notes, measured={}),
        sorted({clip.genre for clip in clips}),
        Predictions(held_out_clips, base.labels, before),
        Predictions(held_out_clips, labels, after[held_out]),
        share_lost(base.prototypes, model.prototypes),
    )


def _mean_vectors(
    base: Model, store: FeatureStore, augmenter: Augmenter, copies: int, path: Path
) -> tuple[int, Array, Array]:
    """The clip's number of music hops, its mean vector, and the mean over it and its augmented copies."""
    original, *_ = versions = store.music_versions(path, copies, augmenter, seed=0)
    means = [np.concatenate(list(map(base.vectors, in_blocks(hops, FILE_HOPS)))).mean(axis=0) for hops in versions]
    weights = [max(1, copies / COPIES_WEIGHT), *[1] * len(means[1:])]
    return len(original), means[0], np.average(means, axis=0, weights=weights)


def _learn(base: Model, labels: list[str], examples: _Examples) -> Model:
    prototypes = base.prototypes
    assert prototypes
    points = prototypes.embed(base.part(prototypes.reads, examples.augmented_means).astype(np.float32))
    directions = np.zeros((len(labels), base.open_set.directions.shape[1]), np.float32)
    directions[: len(base.labels)] = base.open_set.directions
    for genre in np.unique(examples.genres).tolist():
        prototypes = with_prototype(prototypes, genre, points[examples.genres == genre])
        profiles = unit_length(base.part("profiles", examples.augmented_means[examples.genres == genre]))
        directions[genre] += unit_length(profiles.mean(axis=0))
    open_set = replace(base.open_set, directions=unit_length(directions))
    model = replace(base, labels=labels, prototypes=prototypes, open_set=open_set)
    # Whoever corrects a song expects it to be right from then on, however unlike its genre it is.
    missed = np.flatnonzero(examples.probabilities(model)[np.arange(len(points)), examples.genres] < 0.5)
    missed = missed[: max(0, _MOST_PROTOTYPES - len(prototypes.centres))]
    return replace(model, prototypes=with_exemplars(prototypes, examples.genres[missed], points[missed]))
