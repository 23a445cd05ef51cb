"""Fitting temperature scaling (Guo et al., 2017) and open-set rejection, on clips that the scorer has not seen."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy

from ...common.units import Array
from ...models.calibration import Calibration
from ...models.open_set import OpenSetRejector

WINDOW_HOPS = (1, 4, 10, 20, 60)
_WINDOWS_A_LENGTH = 4
# A model with about this many genres covers most music.
_GENRES_OF_ALL_MUSIC = 14
# The false rejection rate: the share of the known genres' windows that open-set rejection may refuse.
_FALSE_REJECTIONS_LEAST, _FALSE_REJECTIONS_MOST = 0.04, 0.28
# The range of a long window's threshold if all music were unknown, and what its top keeps if none were.
_THRESHOLD_RANGE = 0.22, 0.25
_THRESHOLD_SLACK = 0.025


class ScoredWindows(NamedTuple):
    """Scored windows of held-out clips. `scores` is (windows, genres), and the others are (windows,).

    `similarity` is the cosine between a window's profile and its genre's mean profile. `genres` and `also` index the
    right answers, `hops` is the window's length, and `clips` indexes the clip that it is from.
    """

    scores: Array
    similarity: Array
    genres: Array
    also: Array
    hops: Array
    clips: Array

    @property
    def right(self) -> Array:
        top = self.scores.argmax(axis=1)
        return np.asarray((top == self.genres) | (top == self.also))

    def by_length(self) -> dict[int, "ScoredWindows"]:
        return {
            hops: ScoredWindows(*(column[self.hops == hops] for column in self))
            for hops in np.unique(self.hops).tolist()
        }

    def by_clip(self) -> tuple[Array, Array, Array]:
        """The sorted clips, each one's mean scores over its longest windows, and the hops of those."""
        clips, places = np.unique(self.clips, return_inverse=True)
        hops, sums = np.zeros(len(clips), int), np.zeros((len(clips), self.scores.shape[1]), np.float32)
        np.maximum.at(hops, places, self.hops)
        is_longest = self.hops == hops[places]
        np.add.at(sums, places[is_longest], self.scores[is_longest])
        return clips, sums / np.bincount(places[is_longest])[:, None], hops


def window_means(vectors: Array, lengths: tuple[int, ...]) -> tuple[Array, Array]:
    """The mean (hops, size) `vectors` of a few windows of each length in hops, and each one's index in `lengths`.

    The windows are spread over the clip. A length that exceeds the clip's gives none.
    """
    averager, which = _averager(len(vectors), lengths)
    return averager @ vectors, which


@lru_cache(maxsize=64)
def _averager(total: int, lengths: tuple[int, ...]) -> tuple[Array, Array]:
    counts = [min(_WINDOWS_A_LENGTH, total // hops) for hops in lengths]
    which = np.repeat(np.arange(len(lengths)), counts)
    averager = np.zeros((len(which), total), np.float32)
    for index, (hops, count) in enumerate(zip(lengths, counts, strict=True)):
        for place, window in enumerate(np.flatnonzero(which == index)):
            start = int((place + 0.5) * (total - hops) / count)
            averager[window, start : start + hops] = 1 / hops
    return averager, which


def join(scored: Sequence[ScoredWindows]) -> ScoredWindows:
    return ScoredWindows(*(np.concatenate(column) for column in zip(*scored, strict=True)))


def calibrate(scored: ScoredWindows, balance: float) -> Calibration:
    """An inverse temperature for each window length. A `balance` of 1 weighs genres alike; 0, windows."""
    lengths = scored.by_length()
    inverse_temperature = [_inverse_temperature(part, balance) for part in lengths.values()]
    return Calibration(np.array(list(lengths), np.float32), np.array(inverse_temperature, np.float32))


def fit_open_set(directions: Array, scored: ScoredWindows) -> OpenSetRejector:
    """Set, for each window length, the least similarity at which music is accepted as a known genre.

    A higher threshold refuses more unknown music, but also more of the model's own genres. A model with few genres
    will meet more unknown music, so it is allowed more of those false rejections.
    """
    unknown_share = max(0.0, 1 - len(directions) / _GENRES_OF_ALL_MUSIC)
    false_rejections = max(_FALSE_REJECTIONS_LEAST, _FALSE_REJECTIONS_MOST * unknown_share)
    lengths = scored.by_length()
    hops = np.array(list(lengths), np.float32)
    thresholds = np.array([np.quantile(part.similarity, false_rejections) for part in lengths.values()])
    # The quantile is unreliable from a few clips, and too high if an artist is on both sides, so it is kept in a range.
    limits = np.multiply(_THRESHOLD_RANGE, unknown_share) + np.array([0, _THRESHOLD_SLACK])
    for_length = np.sqrt((hops + 1) / (hops + 3))  # short windows are noisier, so their cosines are lower
    return OpenSetRejector(directions, hops, thresholds.clip(*np.outer(limits, for_length)).astype(np.float32))


def _inverse_temperature(scored: ScoredWindows, balance: float) -> float:
    windows, genre_count = scored.scores.shape
    # Smoothed targets (Platt, 1999): a few clips that are all right do not justify certainty.
    smoothing = 1 / (len(np.unique(scored.clips)) + 2)
    targets = np.full((windows, genre_count), smoothing / (genre_count - 1))
    # Of a clip's two genres either is right, so the target is the one that scores higher.
    each = np.arange(windows)
    better = np.where(scored.scores[each, scored.also] > scored.scores[each, scored.genres], scored.also, scored.genres)
    targets[each, better] = 1 - smoothing
    targets /= np.bincount(scored.genres)[scored.genres, None] ** balance
    spread = float(scored.scores.std(axis=1).mean()) + 1e-9

    def loss(log_inverse_temperature: float) -> float:
        logits = scored.scores * (np.exp(log_inverse_temperature) / spread)
        return -float(np.vdot(targets, scipy.special.log_softmax(logits, axis=1)))

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-5, 6), method="bounded").x) / spread)
