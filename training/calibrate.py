"""Fitting the calibration on clips that the scorer has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ..models.calibration import Calibration
from ..units import Array

WINDOW_HOPS = (1, 4, 10, 20, 60)
_WINDOWS_A_CLIP = 4


class Trials(NamedTuple):
    """Windows of held-out clips: raw (windows, genres) `scores`, the true `genres`, and their length in `hops`."""

    scores: Array
    genres: Array
    hops: Array
    clips: Array


def window_means(vectors: Array, hops: int, most: int = _WINDOWS_A_CLIP) -> Array:
    """The mean vectors of up to `most` windows of `hops` hops, spread over a clip. None if the clip is shorter."""
    count = min(most, len(vectors) // hops)
    starts = ((np.arange(count) + 0.5) * (len(vectors) - hops) / max(count, 1)).astype(int)
    return np.asarray(vectors[starts[:, None] + np.arange(hops)].mean(axis=1))


def join(trials: Sequence[Trials]) -> Trials:
    return Trials(*(np.concatenate(column) for column in zip(*trials, strict=True)))


def calibrate(trials: Trials) -> Calibration:
    lengths = np.unique(trials.hops)
    fitted = [_sharpness(Trials(*(column[trials.hops == hops] for column in trials))) for hops in lengths]
    return Calibration(lengths.astype(np.float32), np.array(fitted, np.float32))


def _sharpness(trials: Trials) -> float:
    windows, genre_count = trials.scores.shape
    # Platt's targets: a few clips that are all right do not justify certainty.
    doubt = 1 / (len(np.unique(trials.clips)) + 2)
    targets = np.full((windows, genre_count), doubt / (genre_count - 1))
    targets[np.arange(windows), trials.genres] = 1 - doubt
    targets /= np.bincount(trials.genres)[trials.genres, None]
    spread = float(trials.scores.std(axis=1).mean()) + 1e-9

    def loss(log_sharpness: float) -> float:
        return -float(np.vdot(targets, log_softmax(trials.scores * (np.exp(log_sharpness) / spread), axis=1)))

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 6), method="bounded").x) / spread)
