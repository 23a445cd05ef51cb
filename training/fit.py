"""From clips to a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from ..models.model import Model
from ..models.projection import Projection
from ..models.quantisers import Quantiser
from ..models.scorers import Scorer
from ..units import Array
from .calibrate import WINDOW_HOPS, Trials, calibrate, join, window_means
from .clip import Clip
from .documents import Documents
from .folds import genre_indices, held_out_parts
from .recipe import Recipe
from .recordings import Recordings
from .settings import Sample
from .workers import ALONE, Workers, one_thread

# These bound the time and memory of fitting, however large the library.
_MOST_SAMPLED_CLIPS = 5000
_MOST_CALIBRATION_CLIPS = 3000
_HOPS_AT_ONCE = 64
_CLIPS_A_TASK = 64


class Vocabulary(NamedTuple):
    projection: Projection
    quantiser: Quantiser

    def vectors(self, rows: Array) -> Array:
        pieces = (rows[start : start + _HOPS_AT_ONCE] for start in range(0, len(rows), _HOPS_AT_ONCE))
        return np.concatenate([self.quantiser.count(self.projection.apply(piece)) for piece in pieces])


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
    """The steps of a fit. Clips are passed by their indices."""

    recipe: Recipe
    recordings: Recordings
    clips: Sequence[Clip]
    genres: Array

    @property
    def seed(self) -> int:
        return self.recipe.fitting.seed

    def rows(self, index: int) -> Array:
        return np.asarray(self.recordings.get(self.clips[index].path).music["rows"])

    def sample(self, chosen: Array) -> Sample:
        sizes = np.bincount(self.genres[chosen])
        chosen = chosen[even_choice(self.genres[chosen], _MOST_SAMPLED_CLIPS, self.seed)]
        clips_by_genre = np.bincount(self.genres[chosen])
        quotas = np.ceil(self.recipe.fitting.sample_rows / len(clips_by_genre) / clips_by_genre).astype(int)
        random = np.random.default_rng(self.seed)
        parts = []
        for index in chosen:
            rows = self.rows(index)
            rows = rows.reshape(-1, rows.shape[-1])
            parts.append(rows[np.sort(random.permutation(len(rows))[: quotas[self.genres[index]]])])
        return Sample(np.concatenate(parts), np.repeat(self.genres[chosen], [len(part) for part in parts]), sizes)

    def vocabulary(self, chosen: Array) -> Vocabulary:
        sample = self.sample(chosen)
        with one_thread():
            projection = self.recipe.projection.fit(sample, self.seed)
            sample = sample._replace(rows=projection.apply(sample.rows))
            return Vocabulary(projection, self.recipe.quantiser.fit(sample, self.seed))

    def documents(self, vocabulary: Vocabulary, chosen: Array, workers: Workers = ALONE) -> Documents:
        tasks = [[self.clips[i] for i in part] for part in np.array_split(chosen, 1 + len(chosen) // _CLIPS_A_TASK)]
        means = workers.map(partial(_mean_vectors, self.recordings, vocabulary), tasks, "Counting words")
        return Documents(vstack(list(means), format="csr"), self.genres[chosen])

    def scorer(self, documents: Documents) -> Scorer:
        with one_thread():
            return self.recipe.scorer.fit(documents, self.seed)

    def trials(self, vocabulary: Vocabulary, scorer: Scorer, held_out: Array) -> Trials:
        parts = []
        with one_thread():
            for index in held_out:
                vectors = vocabulary.vectors(self.rows(index))
                means = [window_means(vectors, hops) for hops in WINDOW_HOPS]
                hops = np.repeat(WINDOW_HOPS, [len(part) for part in means])
                genres = np.full(len(hops), self.genres[index])
                parts.append(Trials(scorer.score(np.concatenate(means)), genres, hops, np.full(len(hops), index)))
        return join(parts)

    def held_out_trials(self, shared: tuple[Vocabulary, Documents] | None, part: tuple[Array, Array]) -> Trials:
        kept, held_out = part
        if shared:
            vocabulary, documents = shared[0], shared[1].take(kept)
        else:
            vocabulary = self.vocabulary(kept)
            documents = self.documents(vocabulary, kept)
        return self.trials(vocabulary, self.scorer(documents), held_out)


def _mean_vectors(recordings: Recordings, vocabulary: Vocabulary, clips: Sequence[Clip]) -> object:
    with one_thread():
        means = [vocabulary.vectors(recordings.get(clip.path).music["rows"]).mean(axis=0) for clip in clips]
    return csr_array(np.array(means))


def fit(recipe: Recipe, recordings: Recordings, clips: Sequence[Clip], groups: Array, workers: Workers) -> Model:
    """Fit every stage on `clips`, which must all hold music. Calibration holds out whole `groups`."""
    genres = genre_indices(clips)
    fitter = _Fitter(recipe, recordings, clips, genres)
    everything = np.arange(len(clips))
    (vocabulary,) = workers.map(fitter.vocabulary, [everything], "Fitting the vocabulary")
    documents = fitter.documents(vocabulary, everything, workers)
    scorer = fitter.scorer(documents)

    chosen = even_choice(genres, _MOST_CALIBRATION_CLIPS, fitter.seed)
    masks = held_out_parts(genres[chosen], groups[chosen], recipe.fitting.calibration_folds, fitter.seed)
    # A vocabulary that never saw the labels cannot leak them, so it need not be fitted again.
    shared = None if recipe.projection.supervised or recipe.quantiser.supervised else (vocabulary, documents)
    parts = [(chosen[~mask], chosen[mask]) for mask in masks]
    held_out = list(workers.map(partial(fitter.held_out_trials, shared), parts, "Calibrating"))
    trials = join(held_out) if held_out else fitter.trials(vocabulary, scorer, chosen)
    counts = Counter(clip.genre for clip in clips)
    return Model(
        name=recipe.name,
        labels=sorted(counts),
        front_end=recipe.front_end,
        projection=vocabulary.projection,
        quantiser=vocabulary.quantiser,
        scorer=scorer,
        calibration=calibrate(trials),
        recipe=recipe.model_dump(),
        trained_on={
            "clips": dict(sorted(counts.items())),
            "artists": len({clip.artist for clip in clips if clip.artist}),
            "vector_size": int(documents.means.shape[1]),
        },
        measured=_held_out_accuracy(trials) if held_out else {},
    )


def _held_out_accuracy(trials: Trials) -> dict[str, object]:
    right = trials.scores.argmax(axis=1) == trials.genres
    by_seconds = {
        f"{hops / 2:g}": round(float(right[trials.hops == hops].mean()), 3) for hops in np.unique(trials.hops)
    }
    return {"held_out_clips": len(np.unique(trials.clips)), "held_out_accuracy_by_seconds": by_seconds}
