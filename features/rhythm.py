"""How the last four seconds pulse: the spectrum and the periodicity of onsets in three bands."""

from functools import cache

import numpy as np

from ..common.units import Array
from .batch import Batch
from .frames import magnitudes, matmul, sliding
from .timbre import FRAMES_A_HOP, onsets

_FRAMES = 8 * FRAMES_A_HOP
# Lags of 12.5 ms, from 75 ms to 2.4 s.
_LAG_EDGES = (6, 9, 12, 15, 19, 24, 30, 37, 46, 57, 71, 90, 115, 148, 192)
_PADDED = _FRAMES + _LAG_EDGES[-1]
# Bins of 0.16 Hz, up to 40 Hz.
_MODULATION_EDGES = (1, 6, 11, 16, 22, 29, 38, 50, 66, 90, 130, 190, 257)


@cache
def _matrices() -> tuple[Array, Array]:
    """The modulation bands, and the weights that mix eight onset bands into low, middle and high."""
    band = np.searchsorted(_MODULATION_EDGES, np.arange(_PADDED // 2 + 1), side="right") - 1
    bands = band[:, None] == np.arange(len(_MODULATION_EDGES) - 1)
    return bands.astype(np.float32), np.eye(3, dtype=np.float32)[[0, 1, 1, 1, 2, 2, 2, 2]]


def _onset_power(batch: Batch) -> tuple[Array, Array]:
    """(streams, hops, 3, bins): the power spectrum of each band's onsets. Also the frames that each one rests on."""
    rising = matmul(batch.shared(onsets), _matrices()[1])
    # The last track marks the frames that exist, since a young stream has less than four seconds behind it.
    tracks = np.concatenate((rising, np.ones_like(rising[..., :1])), axis=-1)
    history = batch.with_past("rhythm", tracks, _FRAMES - FRAMES_A_HOP, cycle=0)
    windows = np.ascontiguousarray(sliding(history, _FRAMES, FRAMES_A_HOP).swapaxes(-1, -2))
    sums = windows.sum(axis=-1, keepdims=True)
    heard = sums[:, :, -1:]
    padded = np.zeros((batch.streams, batch.hops, 3, _PADDED), np.float32)
    padded[..., :_FRAMES] = windows[:, :, :-1] - sums[:, :, :-1] / heard * windows[:, :, -1:]
    return np.square(magnitudes(padded)), heard


def onset_autocorrelation(batch: Batch) -> Array:
    """(streams, hops, 3, lags), as a share of its value at lag 0. Lags are 12.5 ms apart."""
    lags = np.fft.irfft(batch.shared(_onset_power)[0].astype(np.complex64))[..., : _LAG_EDGES[-1]]
    return np.asarray(lags / (lags[..., :1] + 1e-8))


def rhythm(batch: Batch) -> Array:
    power, heard = batch.shared(_onset_power)
    modulation = np.log(matmul(power, _matrices()[0]) * (_FRAMES / heard) + 1e-5)
    peaks = np.maximum.reduceat(batch.shared(onset_autocorrelation), _LAG_EDGES[:-1], axis=-1)
    parts = modulation, peaks, heard / _FRAMES
    return np.concatenate([part.reshape(batch.streams, batch.hops, -1) for part in parts], axis=-1)
