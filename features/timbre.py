"""How a segment sounds: spectral shape, noisiness, and how the bands move. All of it is independent of level."""

from functools import cache
from itertools import pairwise

import numpy as np

from ..common.units import RATE, Array
from .banded import BandedMatrix
from .batch import Batch
from .frames import matmul, power_spectrum, spectrum
from .mfcc import cosine_basis, mel_filters
from .rows import mean_over_frames, segment_statistics

FRAME = 400, 200, 0.0
FRAMES_A_HOP = 40
ENVELOPES = 8
# Far below the noise of 24-bit audio, so that only digital silence meets it.
FLOOR = 1e-10
_SIZE = 512
_MELS = 40
_OCTAVES = (30, 125, 250, 500, 1000, 2000, 4000, 7500)
_STEEPEST = 4.0


@cache
def band_means(size: int, edges: tuple[int, ...]) -> Array:
    """(bins, bands) weights that average the bins between each pair of edges in Hz."""
    hertz = np.arange(size // 2 + 1) * RATE / size
    inside = np.array([(low <= hertz) & (hertz < high) for low, high in pairwise(edges)]).T
    return np.asarray(inside / inside.sum(axis=0), np.float32)


@cache
def _mel_groups() -> Array:
    return np.repeat(np.eye(ENVELOPES, dtype=np.float32), _MELS // ENVELOPES, axis=0) * np.float32(ENVELOPES / _MELS)


@cache
def _mels_and_octaves() -> BandedMatrix:
    return BandedMatrix(np.hstack((mel_filters(_SIZE, _MELS, 30.0, 7500.0), band_means(_SIZE, _OCTAVES))), width=16)


def _band_power(batch: Batch) -> Array:
    """(streams, frames, mels + octaves)."""
    power = _mels_and_octaves().apply(batch.shared(power_spectrum, *FRAME))
    power += FLOOR**2
    return power


def _log_band_power(batch: Batch) -> Array:
    return np.log(batch.shared(_band_power))


def mel_power(batch: Batch) -> Array:
    return np.ascontiguousarray(batch.shared(_band_power)[..., :_MELS])


def log_mel(batch: Batch) -> Array:
    return np.ascontiguousarray(batch.shared(_log_band_power)[..., :_MELS])


def mel_change(batch: Batch) -> Array:
    """(streams, frames, mels): the rise in log power over two frames, which is one frame's length."""
    change = batch.difference("log mel", batch.shared(log_mel), 2)
    return change.clip(-_STEEPEST, _STEEPEST, out=change)


def onsets(batch: Batch) -> Array:
    """(streams, frames, ENVELOPES): how much each group of mel bands rises."""
    return matmul(np.maximum(batch.shared(mel_change), 0), _mel_groups())


def flux(batch: Batch, key: str, magnitudes: Array, bands: Array, band_magnitudes: Array) -> Array:
    """How much the bins of each band change from frame to frame, from 0 to 1."""
    change = batch.difference(key, magnitudes, 1)
    totals = batch.with_past((key, "bands"), band_magnitudes, 1)
    return np.asarray(matmul(np.abs(change, out=change), bands) / (totals[:, 1:] + totals[:, :-1]))


def _mean_logs(magnitudes: Array, octaves: Array) -> Array:
    """Each octave's mean log magnitude. Its bins are multiplied in pairs, which halves the costly logarithms."""
    floored = magnitudes[..., :-1] + FLOOR
    floored[..., 0] = 1  # this bin is in no octave; every other pair lies within one
    pairs = floored[..., ::2] * floored[..., 1::2]
    return matmul(np.log(pairs, out=pairs), octaves[1::2])


def timbre(batch: Batch) -> Array:
    magnitudes = batch.shared(spectrum, *FRAME)
    octaves = band_means(_SIZE, _OCTAVES)
    mean = matmul(magnitudes, octaves) + FLOOR
    log_mean = np.log(mean)
    cepstral = cosine_basis(_MELS, tuple(range(1, 20)))
    change, rising = batch.shared(mel_change), batch.shared(onsets)
    frames = (
        matmul(batch.shared(log_mel), cepstral),
        matmul(change, cepstral),
        _mean_logs(magnitudes, octaves) - log_mean,  # flatness
        batch.shared(_log_band_power)[..., _MELS:] - 2 * log_mean,  # crest
        flux(batch, "spectrum", magnitudes, octaves, mean),
        rising,
        rising - matmul(change, _mel_groups()),
    )
    statistics = segment_statistics(batch, "timbre", np.concatenate(frames, axis=-1))
    deviations = statistics[..., statistics.shape[-1] // 2 :]
    np.log(deviations + 0.01, out=deviations)
    return statistics


@cache
def _pairs() -> Array:
    return np.flatnonzero(np.triu(np.ones((ENVELOPES, ENVELOPES)), 1))


def envelopes(batch: Batch) -> Array:
    """(streams, frames, ENVELOPES): the fourth root of each group's power, which is roughly its loudness."""
    return np.asarray(np.sqrt(np.sqrt(matmul(batch.shared(mel_power), _mel_groups()))))


def dynamics(batch: Batch) -> Array:
    """Over each segment: the envelopes' depth, their skew, and their correlations."""
    hops = batch.with_past("envelopes", batch.by_hop(batch.shared(envelopes)), 1)
    segments = np.concatenate((hops[:, :-1], hops[:, 1:]), axis=2)
    relative = segments / mean_over_frames(segments)[:, :, None] - 1
    covariance = relative.swapaxes(-1, -2) @ relative / (2 * FRAMES_A_HOP)
    depth = np.sqrt(covariance.diagonal(axis1=-2, axis2=-1) + 1e-4)
    skew = mean_over_frames(relative * relative * relative) / (depth * depth * depth)
    correlation = (covariance / (depth[..., None] * depth[..., None, :])).reshape(batch.streams, batch.hops, -1)
    return np.concatenate((np.log(depth), np.arcsinh(skew), correlation[..., _pairs()]), axis=-1)
