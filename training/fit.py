"""From clips to a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ..common.units import HOP_SECONDS, Array
from ..models.model import Model
from ..models.probe import expectations
from ..models.projection import Projection
from ..models.quantisers import Quantiser
from ..models.scorers import Scorer, unit_length
from .data.augment import Augmenter
from .data.clip import Clip
from .data.folds import also_indices, genre_indices, held_out_parts
from .data.recordings import Recordings
from .parts.calibrate import WINDOW_HOPS, Trials, calibrate, fit_open_set, join, window_means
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
_HOPS_AT_ONCE = 64
_CLIPS_A_TASK = 64
_MOST_TASKS = 100
_NEGLIGIBLE_SHARE = 1e-6
_SHORT_WINDOW_HOPS = (1, 1, 3, 8)


def _pieces(array: Array, size: int) -> list[Array]:
    return [array[start : start + size] for start in range(0, len(array), size)]


def _sparse(means: Array) -> Any:
    return csr_array(np.where(np.abs(means) < _NEGLIGIBLE_SHARE, 0, means))


class Answers(NamedTuple):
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
    projection: Projection
    quantiser: Quantiser

    def vectors(self, rows: Array) -> Array:
        return np.concatenate(
            [self.quantiser.count(self.projection.apply(part)) for part in _pieces(rows, _HOPS_AT_ONCE)]
        )


def even_choice(genres: Array, most: int, seed: int) -> Array:
    """Sorted indices of at most `most` items, taken from the genres in turn."""
    order = np.random.default_rng(seed).permutation(len(genres))
    turn = np.empty(len(genres))
    for genre in np.unique(genres):
        members = order[genres[order] == genre]
        turn[members] = np.arange(len(members))
    return np.sort(np.argsort(turn, kind="stable")[:most])


@dataclass(frozen=True)
class _Fitter:
    """The steps of a fit. Clips are passed by their indices, and `copies` has each one's number of augmented copies."""

    recipe: Recipe
    recordings: Recordings
    augmenter: Augmenter
    paths: Sequence[Path]
    genres: Array
    also: Array
    copies: Array

    @property
    def seed(self) -> int:
        return self.recipe.fitting.seed

    def versions(self, index: int) -> list[Array]:
        """The music hops of a clip, and then of each of its augmented copies."""
        path, copies = self.paths[index], int(self.copies[index])
        augmented = self.recordings.augmented(path, copies, self.augmenter, self.seed) if copies else []
        return [recording.music for recording in (self.recordings.get(path), *augmented)]

    def prepare(self, chosen: Array) -> None:
        for index in chosen:
            self.versions(index)

    def sample(self, chosen: Array) -> Sample:
        sizes = np.bincount(self.genres[chosen])
        chosen = chosen[even_choice(self.genres[chosen], _MOST_SAMPLED_CLIPS, self.seed)]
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

    def vocabulary(self, chosen: Array) -> Vocabulary:
        import sklearn  # noqa: F401  (its threads can be limited only once it is loaded)

        sample = self.sample(chosen)
        with one_thread():
            projection = self.recipe.projection.fit(sample, self.seed)
            sample = sample._replace(rows=np.concatenate(list(map(projection.apply, _pieces(sample.rows, 4096)))))
            return Vocabulary(projection, self.recipe.quantiser.fit(sample, self.seed))

    def documents(self, vocabulary: Vocabulary, chosen: Array, workers: Workers = ALONE) -> Documents:
        tasks = _pieces(chosen, max(_CLIPS_A_TASK, len(chosen) // _MOST_TASKS))
        means, short, *others = zip(*workers.map(partial(self._documents, vocabulary), tasks, "Pooling"), strict=True)
        return Documents(vstack(means, format="csr"), vstack(short, format="csr"), *map(np.concatenate, others))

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

    def scorer(self, documents: Documents) -> Scorer:
        with one_thread():
            return self.recipe.scorer.fit(documents, self.seed)

    def trials(self, vocabulary: Vocabulary, scorer: Scorer, directions: Array, held_out: Array) -> Trials:
        parts = []
        with one_thread():
            for index in held_out:
                music = self.recordings.get(self.paths[index]).music
                vectors = vocabulary.vectors(music["rows"])
                means = [window_means(vectors, hops) for hops in WINDOW_HOPS]
                profiles = np.concatenate([window_means(music["profiles"], hops) for hops in WINDOW_HOPS])
                hops = np.repeat(WINDOW_HOPS, [len(part) for part in means])
                likeness = unit_length(profiles) @ directions[self.genres[index]]
                clips = np.full(len(hops), index)
                scores = scorer.score(np.concatenate(means))
                parts.append(Trials(scores, likeness, self.genres[clips], self.also[clips], hops, clips))
        return join(parts)

    def held_out_trials(self, shared: tuple[Vocabulary, Documents] | None, part: tuple[Array, Array]) -> Trials:
        kept, held_out = part
        if shared:
            vocabulary, documents = shared[0], shared[1].of_clips(kept)
        else:
            vocabulary = self.vocabulary(kept)
            documents = self.documents(vocabulary, kept)
        return self.trials(vocabulary, self.scorer(documents), documents.directions(), held_out)


def _fitter(recipe: Recipe, recordings: Recordings, clips: Sequence[Clip]) -> _Fitter:
    genres = genre_indices(clips)
    copies = np.zeros(len(clips), int)
    copies[even_choice(genres, _MOST_AUGMENTED_CLIPS, recipe.fitting.seed)] = recipe.augment.copies
    paths = [clip.path for clip in clips]
    return _Fitter(recipe, recordings, recipe.augment.augmenter(), paths, genres, also_indices(clips), copies)


def make_copies(recipe: Recipe, recordings: Recordings, clips: Sequence[Clip], workers: Workers) -> None:
    """Put the augmented copies into the cache, on every core, so that the fits that follow find them there."""
    fitter = _fitter(recipe, recordings, clips)
    list(workers.map(fitter.prepare, _pieces(np.flatnonzero(fitter.copies), 4), "Augmenting"))


def fit(recipe: Recipe, recordings: Recordings, clips: Sequence[Clip], groups: Array, workers: Workers) -> Model:
    """A model to measure. It cannot be taught as well as one from `fit_to_keep`."""
    return _fit(recipe, recordings, clips, groups, workers)[0]


def fit_to_keep(
    recipe: Recipe, recordings: Recordings, clips: Sequence[Clip], groups: Array, workers: Workers
) -> tuple[Model, Answers]:
    """A model with its prototypes, and the answers that clips got when they were held out for calibration."""
    model, documents, trials, folds = _fit(recipe, recordings, clips, groups, workers)
    indices, probabilities = np.zeros(0, int), np.zeros((0, len(model.labels)), np.float32)
    if folds:
        indices, scores, hops = trials.by_clip()
        probabilities = model.calibration.probabilities(scores, hops)
    with one_thread():
        reads: Final = "counts" if recipe.quantiser.output == "means" else "profiles"
        prototypes = fit_prototypes(documents, reads, HeldOut(folds, indices, probabilities))
    return replace(model, prototypes=prototypes), Answers([clips[i] for i in indices], model.labels, probabilities)


def _fit(
    recipe: Recipe, recordings: Recordings, clips: Sequence[Clip], groups: Array, workers: Workers
) -> tuple[Model, Documents, Trials, list[Array]]:
    """Fit every stage on `clips`, which must all hold music. Calibration holds out whole `groups`."""
    fitter = _fitter(recipe, recordings, clips)
    everything = np.arange(len(clips))
    (vocabulary,) = workers.map(fitter.vocabulary, [everything], "Fitting the vocabulary")
    most = _MOST_POOLED_CLIPS if recipe.quantiser.output == "means" else len(clips)
    documents = fitter.documents(vocabulary, even_choice(fitter.genres, most, fitter.seed), workers)
    scorer, directions = fitter.scorer(documents), documents.directions()

    chosen = even_choice(fitter.genres, _MOST_CALIBRATION_CLIPS, fitter.seed)
    masks = held_out_parts(fitter.genres[chosen], groups[chosen], recipe.fitting.calibration_folds, fitter.seed)
    # A vocabulary that never saw the labels cannot leak them, so it need not be fitted again.
    shared = None if recipe.projection.supervised or recipe.quantiser.supervised else (vocabulary, documents)
    parts = [(chosen[~mask], chosen[mask]) for mask in masks]
    held_out = list((ALONE if shared else workers).map(partial(fitter.held_out_trials, shared), parts, "Calibrating"))
    trials = join(held_out) if held_out else fitter.trials(vocabulary, scorer, directions, chosen)
    counts = Counter(clip.genre for clip in clips)
    model = Model(
        name=recipe.name,
        labels=sorted(counts),
        front_end=recipe.front_end,
        detector=recordings.detector,
        projection=vocabulary.projection,
        quantiser=vocabulary.quantiser,
        scorer=scorer,
        calibration=calibrate(trials, recipe.scorer.balance if recipe.scorer.kind == "network" else 1.0),
        open_set=fit_open_set(directions, trials),
        recipe=recipe.model_dump() | {"augment": recipe.augment.without_paths()},
        trained_on={
            "clips": dict(sorted(counts.items())),
            "artists": len({clip.artist for clip in clips if clip.artist}),
            "vector_size": int(documents.means.shape[1]),
        },
        probe=expectations(recordings.probe),
        measured=_held_out_accuracy(trials) if held_out else {},
    )
    return model, documents, trials, [fold for _, fold in parts]


def _held_out_accuracy(trials: Trials) -> dict[str, object]:
    by_seconds = {
        f"{hops * HOP_SECONDS:g}s": round(float(part.right.mean()), 3) for hops, part in trials.by_length().items()
    }
    return {"held_out": {"clips": len(np.unique(trials.clips)), **by_seconds}}
