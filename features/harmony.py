"""What a long spectrum shows: how tonal the sound is, which intervals it holds, and how fast they change."""

from functools import cache

import numpy as np

from ..common.units import RATE, Array
from .batch import Batch
from .frames import magnitudes, matmul, raw_frames, sliding
from .rows import mean_over_frames, segment_statistics
from .timbre import FLOOR, band_means, flux

_SIZE = 2048
HERTZ_A_BIN = RATE / _SIZE
_STEP = 1000
_EDGES = (50, 150, 300, 600, 1200, 2400, 4800)
_BINS = 616
# Cycles an octave. 1 to 6 are the DFT of a chroma vector; 12 tells how well the peaks keep to semitones.
_CYCLES = (1, 2, 3, 4, 5, 6, 12)
_KEY_HOPS = 8


@cache
def _matrices() -> tuple[Array, Array, Array]:
    """The taper, the bands, and a pitch-class basis: cosine and sine for each of _CYCLES, and then the total."""
    octave = np.log2(np.maximum(np.arange(_BINS), 1) * RATE / _SIZE / 600)
    phases = np.exp(2j * np.pi * np.outer(octave, _CYCLES)).view(np.float64)
    basis = np.column_stack((phases, np.ones(_BINS))) * np.exp(-0.5 * (octave / 1.2) ** 2)[:, None]
    return np.hanning(_SIZE).astype(np.float32), band_means(_SIZE, _EDGES)[:_BINS], basis.astype(np.float32)


def long_spectrum(batch: Batch) -> Array:
    """(streams, frames, bins) magnitudes up to 4.8 kHz, HERTZ_A_BIN apart."""
    bins = magnitudes(raw_frames(batch, _SIZE, _STEP) * _matrices()[0], _BINS)
    bins += FLOOR
    return bins


def harmony(batch: Batch) -> Array:
    _, bands, basis = _matrices()
    bins = batch.shared(long_spectrum)
    mean = matmul(bins, bands)
    logs = bins * (1 / mean.sum(axis=-1, keepdims=True))
    logs += 1e-5
    np.log(logs, out=logs)
    log_mean = matmul(logs, bands)
    deviation = np.sqrt(np.maximum(matmul(np.square(logs, out=logs), bands) - log_mean * log_mean, 0.01))

    projected = matmul(bins, basis)
    # The size of each coefficient depends on neither key nor tuning.
    chroma = (projected[..., :-1] / projected[..., -1:]).view(np.complex64)
    earlier = batch.with_past("chroma", chroma, 2)[:, :-2]
    frames = (np.abs(chroma), np.abs(chroma - earlier), deviation, flux(batch, "long spectrum", bins, bands, mean))
    statistics = segment_statistics(batch, "harmony", np.concatenate(frames, axis=-1))

    by_hop = batch.with_past("key", mean_over_frames(batch.by_hop(chroma.view(np.float32))), _KEY_HOPS - 1)
    key = np.abs(mean_over_frames(sliding(by_hop, _KEY_HOPS)).view(np.complex64))
    return np.asarray(np.log(np.concatenate((statistics, key), axis=-1) + 0.01))
