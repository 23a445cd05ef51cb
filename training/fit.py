"""From labelled clips to a model: the projection and quantiser, then the scorer, then its calibration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np
import scipy

from ..common.blocks import in_blocks
from ..common.units import HOP_SECONDS, Array
from ..models.model import Model
from ..models.probe import expectations
from ..models.projection import Projection
from ..models.quantisers import Quantiser
from ..models.scorers import Scorer, unit_length
from .data.augment import Augmenter
from .data.clip import Clip
from .data.feature_store import FeatureStore
from .data.folds import also_indices, balanced_subset, genre_indices, held_out_parts
from .parts.calibrate import WINDOW_HOPS, ScoredWindows, calibrate, fit_open_set, join, window_means
from .parts.documents import Documents
from .parts.prototypes import HeldOut, fit_prototypes
from .recipe import Recipe
from .settings import Sample
from .workers import ALONE, Workers, one_thread

# These bound the time and memory of fitting, however large the library.
_MOST_SAMPLED_CLIPS = 5000
_MOST_POOLED_CLIPS = 15_000
_MOST_CALIBRATION_CLIPS = 3000
_MOST_AUGMENTED_CLIPS = 3000
_ROWS_AT_ONCE = 4096
_HOPS_AT_ONCE = 64
_CLIPS_AT_ONCE = 16
_CLIPS_A_TASK = 32
_MOST_TASKS = 100
_NEGLIGIBLE_SHARE = 1e-6
_SHORT_WINDOW_HOPS = (1, 1, 3, 8)


def _sparse(means: Array) -> Any:
    """A CSR array without the negligible values. Most of a word histogram is zeros."""
    kept = np.flatnonzero(np.abs(means) >= _NEGLIGIBLE_SHARE)
    starts = np.searchsorted(kept, np.arange(len(means) + 1) * means.shape[1]).astype(np.int32)
    columns = (kept % means.shape[1]).astype(np.int32)
    return scipy.sparse.csr_array((means.take(kept), columns, starts), means.shape)


class Predictions(NamedTuple):
    """The (clips, labels) `probabilities` that some clips got from a model that had not learnt from them."""

    clips: list[Clip]
    labels: list[str]
    probabilities: Array

    @property
    def genres(self) -> list[str]:
        return [self.labels[index] for index in self.probabilities.argmax(axis=1)]

    @property
    def right(self) -> list[bool]:
        return list(map(Clip.accepts, self.clips, self.genres))


class Vocabulary(NamedTuple):
    """The stages that turn (hops, rows a hop, width) rows into (hops, size) vectors."""

    projection: Projection
    quantiser: Quantiser

    def vectors(self, rows: Array) -> Array:
        return np.concatenate(
            [self.quantiser.count(self.projection.apply(part)) for part in in_blocks(rows, _HOPS_AT_ONCE)]
        )


@dataclass(frozen=True)
class _Fitter:
    """The steps of a fit. Clips are passed by their indices, and `copies` has each one's number of augmented copies."""

    recipe: Recipe
    store: FeatureStore
    augmenter: Augmenter
    paths: Sequence[Path]
    genres: Array
    also: Array
    copies: Array

    @property
    def seed(self) -> int:
        return self.recipe.fitting.seed

    def versions(self, index: int) -> list[Array]:
        return self.store.music_versions(self.paths[index], int(self.copies[index]), self.augmenter, self.seed)

    def prepare(self, chosen: Array) -> None:
        for index in chosen:
            self.versions(index)

    def sample(self, chosen: Array) -> Sample:
        """About `sample_rows` random rows: equally many from each genre, and from each of a genre's clips."""
        sizes = np.bincount(self.genres[chosen])
        chosen = chosen[balanced_subset(self.genres[chosen], _MOST_SAMPLED_CLIPS, self.seed)]
        quotas = np.ceil(self.recipe.fitting.sample_rows / len(sizes) / np.bincount(self.genres[chosen])).astype(int)
        random = np.random.default_rng(self.seed)
        parts, genres = [], []
        for index in chosen:
            versions = [hops["rows"].reshape(-1, hops["rows"].shape[-1]) for hops in self.versions(index)]
            for rows in versions:
                quota = -(-quotas[self.genres[index]] // len(versions))
                parts.append(rows[np.sort(random.permutation(len(rows))[:quota])])
                genres.append(self.genres[index])
        counts = [len(part) for part in parts]
        return Sample(np.concatenate(parts), np.repeat(genres, counts), sizes, np.repeat(range(len(parts)), counts))

    def vocabulary(self, chosen: Array, threads: int = 1) -> Vocabulary:
        sample = self.sample(chosen)
        projection = self.recipe.projection.fit(sample, self.seed)
        projected = np.concatenate([projection.apply(rows) for rows in in_blocks(sample.rows, _ROWS_AT_ONCE)])
        sample = sample._replace(rows=projected)
        return Vocabulary(projection, self.recipe.quantiser.fit(sample, self.seed, threads))

    def documents(self, vocabulary: Vocabulary, chosen: Array, workers: Workers = ALONE) -> Documents:
        tasks = in_blocks(chosen, max(_CLIPS_A_TASK, len(chosen) // _MOST_TASKS))
        means, short, *others = zip(*workers.map(partial(self._documents, vocabulary), tasks, "Pooling"), strict=True)
        stack = partial(scipy.sparse.vstack, format="csr")
        return Documents(stack(means), stack(short), *map(np.concatenate, others))

    def _documents(self, vocabulary: Vocabulary, chosen: Array) -> Documents:
        made = []
        for index in chosen:
            random = np.random.default_rng([self.seed, index])
            for version, hops in enumerate(self.versions(index)):
                vectors = vocabulary.vectors(hops["rows"])
                short = vectors[random.integers(len(vectors)) :][: random.choice(_SHORT_WINDOW_HOPS)]
                made.append((*(part.mean(axis=0) for part in (vectors, short, hops["profiles"])), index, version > 0))
        means, short_means, profiles, clips, augmented = map(np.array, zip(*made, strict=True))
        genres, also = self.genres[clips], self.also[clips]
        return Documents(_sparse(means), _sparse(short_means), profiles, clips, augmented, genres, also)

    def score_windows(
        self, vocabulary: Vocabulary, scorer: Scorer, directions: Array, held_out: Array
    ) -> ScoredWindows:
        parts = []
        for batch in in_blocks(held_out, _CLIPS_AT_ONCE):
            windows = (self._windows(vocabulary, index) for index in batch)
            means, profiles, hops, clips = map(np.concatenate, zip(*windows, strict=True))
            similarity = np.vecdot(unit_length(profiles), directions[self.genres[clips]])
            scores = np.empty((len(hops), len(directions)), np.float32)
            for length in np.unique(hops):  # pLSA pads a batch of windows to the one with the most words
                scores[hops == length] = scorer.score(means[hops == length])
            parts.append(ScoredWindows(scores, similarity, self.genres[clips], self.also[clips], hops, clips))
        return join(parts)

    def _windows(self, vocabulary: Vocabulary, index: int) -> tuple[Array, Array, Array, Array]:
        music = self.store.get(self.paths[index]).music
        means, which = window_means(vocabulary.vectors(music["rows"]), WINDOW_HOPS)
        profiles, _ = window_means(music["profiles"], WINDOW_HOPS)
        return means, profiles, np.take(WINDOW_HOPS, which), np.full(len(which), index)

    def score_fold(
        self, vocabulary: Vocabulary, documents: Documents | None, kept: Array, held_out: Array
    ) -> ScoredWindows:
        """Fit a scorer on the `kept` clips and try it on the others. `documents` are in this vocabulary, if given."""
        documents = documents.of_clips(kept) if documents else self.documents(vocabulary, kept)
        scorer = self.recipe.scorer.fit(documents, self.seed)
        return self.score_windows(vocabulary, scorer, documents.directions(), held_out)


def _fitter(recipe: Recipe, store: FeatureStore, clips: Sequence[Clip]) -> _Fitter:
    genres = genre_indices(clips)
    copies = np.zeros(len(clips), int)
    copies[balanced_subset(genres, _MOST_AUGMENTED_CLIPS, recipe.fitting.seed)] = recipe.augment.copies
    paths = [clip.path for clip in clips]
    return _Fitter(recipe, store, recipe.augment.augmenter(), paths, genres, also_indices(clips), copies)


def cache_augmentations(recipe: Recipe, store: FeatureStore, clips: Sequence[Clip], workers: Workers) -> None:
    """Put the augmented copies into the cache, on every core, so that the fits that follow find them there."""
    fitter = _fitter(recipe, store, clips)
    list(workers.map(fitter.prepare, in_blocks(np.flatnonzero(fitter.copies), 4), "Augmenting"))


def fit(
    recipe: Recipe,
    store: FeatureStore,
    clips: Sequence[Clip],
    groups: Array,
    workers: Workers,
    vocabulary: Vocabulary | None = None,
) -> Model:
    """A model to evaluate, without the prototypes that only teaching needs.

    To save time, pass the `vocabulary` of an earlier fit on these clips whose recipe differed only in its scorer.
    """
    return _fit(recipe, store, clips, groups, workers, vocabulary)[0]


def fit_with_prototypes(
    recipe: Recipe, store: FeatureStore, clips: Sequence[Clip], groups: Array, workers: Workers
) -> tuple[Model, Predictions]:
    """A model with its prototypes, and the predictions that clips got when they were held out for calibration."""
    model, documents, scored, folds = _fit(recipe, store, clips, groups, workers)
    indices, probabilities = np.zeros(0, int), np.zeros((0, len(model.labels)), np.float32)
    if folds:
        indices, scores, hops = scored.by_clip()
        probabilities = model.calibration.probabilities(scores, hops)
    with one_thread():
        reads: Final = "counts" if recipe.quantiser.output == "means" else "profiles"
        prototypes = fit_prototypes(documents, reads, HeldOut(folds, indices, probabilities))
    return replace(model, prototypes=prototypes), Predictions([clips[i] for i in indices], model.labels, probabilities)


def _fit(
    recipe: Recipe,
    store: FeatureStore,
    clips: Sequence[Clip],
    groups: Array,
    workers: Workers,
    known: Vocabulary | None = None,
) -> tuple[Model, Documents, ScoredWindows, list[Array]]:
    """Fit every stage on `clips`, which must all hold music. Calibration holds out whole `groups`."""
    fitter = _fitter(recipe, store, clips)
    everything = np.arange(len(clips))
    chosen = balanced_subset(fitter.genres, _MOST_CALIBRATION_CLIPS, fitter.seed)
    masks = held_out_parts(fitter.genres[chosen], groups[chosen], recipe.fitting.calibration_folds, fitter.seed)
    kept, folds = [chosen[~mask] for mask in masks], [chosen[mask] for mask in masks]

    # A vocabulary that never saw the labels cannot leak them, so the folds need none of their own.
    is_shared = not (recipe.projection.supervised or recipe.quantiser.supervised)
    subsets = ([] if known else [everything]) + ([] if is_shared else kept)
    fit_vocabulary = partial(fitter.vocabulary, threads=max(1, workers.cores // max(1, len(subsets))))
    of_folds = list(workers.map(fit_vocabulary, subsets, "Fitting the vocabulary"))
    vocabulary = known or of_folds.pop(0)
    most = _MOST_POOLED_CLIPS if recipe.quantiser.output == "means" else len(clips)
    documents = fitter.documents(vocabulary, balanced_subset(fitter.genres, most, fitter.seed), workers)
    directions = documents.directions()

    starts = [(vocabulary, documents)] * len(folds) if is_shared else [(own, None) for own in of_folds]
    fold_tasks = [partial(fitter.score_fold, *start, *fold) for start, *fold in zip(starts, kept, folds, strict=True)]
    # Sending the documents to a cluster would take longer than fitting them here.
    scorer, *held_out = (ALONE if is_shared and workers.cluster else workers).run(
        [partial(recipe.scorer.fit, documents, fitter.seed), *fold_tasks], "Fitting and calibrating"
    )
    with one_thread():
        scored = join(held_out) if held_out else fitter.score_windows(vocabulary, scorer, directions, chosen)
    counts = Counter(clip.genre for clip in clips)
    model = Model(
        name=recipe.name,
        labels=sorted(counts),
        front_end=recipe.front_end,
        detector=store.detector,
        projection=vocabulary.projection,
        quantiser=vocabulary.quantiser,
        scorer=scorer,
        calibration=calibrate(scored, recipe.scorer.balance if recipe.scorer.kind == "network" else 1.0),
        open_set=fit_open_set(directions, scored),
        recipe=recipe.model_dump() | {"augment": recipe.augment.without_paths()},
        trained_on={
            "clips": dict(sorted(counts.items())),
            "artists": len({clip.artist for clip in clips if clip.artist}),
            "vector_size": int(documents.means.shape[1]),
        },
        probe=expectations(store.probe),
        measured=_held_out_accuracy(scored) if held_out else {},
    )
    return model, documents, scored, folds


def _held_out_accuracy(scored: ScoredWindows) -> dict[str, object]:
    by_seconds = {
        f"{hops * HOP_SECONDS:g}s": round(float(part.right.mean()), 3) for hops, part in scored.by_length().items()
    }
    return {"held_out": {"clips": len(np.unique(scored.clips)), **by_seconds}}
