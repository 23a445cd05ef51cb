"""Fitting the calibration on clips that the scorer has not seen."""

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
_GENRES_AT_LARGE = 14
_MOST_TURNED_AWAY = 0.28
_LEAST_TURNED_AWAY = 0.04
_BAR_BOUNDS = 0.22, 0.25
_BAR_SLACK = 0.025


class Trials(NamedTuple):
    """Windows of held-out clips. `likeness` is the cosine between a window's profile and its own genre's direction."""

    scores: Array
    likeness: Array
    genres: Array
    also: Array
    hops: Array
    clips: Array

    @property
    def right(self) -> Array:
        top = self.scores.argmax(axis=1)
        return np.asarray((top == self.genres) | (top == self.also))

    def by_length(self) -> dict[int, "Trials"]:
        return {hops: Trials(*(column[self.hops == hops] for column in self)) for hops in np.unique(self.hops).tolist()}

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


def join(trials: Sequence[Trials]) -> Trials:
    return Trials(*(np.concatenate(column) for column in zip(*trials, strict=True)))


def calibrate(trials: Trials, balance: float) -> Calibration:
    """With a `balance` of 1 every genre counts alike; with 0, every window."""
    lengths = trials.by_length()
    inverse_temperature = [_inverse_temperature(part, balance) for part in lengths.values()]
    return Calibration(np.array(list(lengths), np.float32), np.array(inverse_temperature, np.float32))


def fit_open_set(directions: Array, trials: Trials) -> OpenSetRejector:
    """The bar turns away a share of the model's own genres too. The fewer those are, the more music is foreign."""
    foreign = max(0.0, 1 - len(directions) / _GENRES_AT_LARGE)
    share = max(_LEAST_TURNED_AWAY, _MOST_TURNED_AWAY * foreign)
    lengths = trials.by_length()
    hops = np.array(list(lengths), np.float32)
    least = np.array([np.quantile(part.likeness, share) for part in lengths.values()])
    # A few clips give a wild quantile, and one artist on both sides a high one. Short windows have lower cosines.
    bounds = np.outer(np.multiply(_BAR_BOUNDS, foreign) + np.array([0, _BAR_SLACK]), np.sqrt((hops + 1) / (hops + 3)))
    return OpenSetRejector(directions, hops, least.clip(*bounds).astype(np.float32))


def _inverse_temperature(trials: Trials, balance: float) -> float:
    windows, genre_count = trials.scores.shape
    # Platt's targets: a few clips that are all right do not justify certainty.
    doubt = 1 / (len(np.unique(trials.clips)) + 2)
    targets = np.full((windows, genre_count), doubt / (genre_count - 1))
    # Of a clip's two genres either is right, so the target is the one that scores higher.
    each = np.arange(windows)
    better = np.where(trials.scores[each, trials.also] > trials.scores[each, trials.genres], trials.also, trials.genres)
    targets[each, better] = 1 - doubt
    targets /= np.bincount(trials.genres)[trials.genres, None] ** balance
    spread = float(trials.scores.std(axis=1).mean()) + 1e-9

    def loss(log_inverse_temperature: float) -> float:
        return -float(
            np.vdot(
                targets, scipy.special.log_softmax(trials.scores * (np.exp(log_inverse_temperature) / spread), axis=1)
            )
        )

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-5, 6), method="bounded").x) / spread)
