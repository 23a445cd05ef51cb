"""The periodicity of onsets on a logarithmic axis, on which a tempo's multiples lie at fixed distances from it.

It joins the autocorrelation and the Fourier tempogram, whose octave errors go opposite ways (Peeters, 2007).
"""

from functools import cache

import numpy as np

from ..common.units import HOP_SECONDS, Array
from .banded import BandedMatrix
from .batch import Batch
from .frames import magnitudes, matmul
from .timbre import FLOOR, FRAMES_A_HOP, envelopes, mel_change, mel_power, onsets

WINDOW_HOPS = 20
BINS_AN_OCTAVE = 48
SLOWEST = 40.0
TEMPOS = SLOWEST * 2 ** (np.arange(128) / BINS_AN_OCTAVE)
"""The candidates, in beats a minute."""
BANDS = 4
CURVES = 3 * BANDS

_FRAMES_A_MINUTE = 60 * FRAMES_A_HOP / HOP_SECONDS
_PADDED = 1280
_LAGS = _PADDED - WINDOW_HOPS * FRAMES_A_HOP
_SPECTRUM_BINS = 280
# The multiples of a candidate tempo at which the autocorrelation, and the spectrum, are read.
_OF_AUTOCORRELATION = (1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 4 / 3, 3 / 2, 2, 3, 4)
_OF_SPECTRUM = (1 / 2, 1, 3 / 2, 2, 3, 4)
# Without it, the faint ripple of a held chord would count as much as a drum.
_FAINTEST = 0.01
_BINS_A_BLOCK = 72


@cache
def _band_weights() -> tuple[Array, Array]:
    """Mean weights from the eight envelopes, and from the 40 mel bands, to four bands."""
    of_envelopes = np.eye(BANDS, dtype=np.float32)[[0, 1, 1, 2, 2, 3, 3, 3]]
    of_envelopes /= of_envelopes.sum(axis=0)
    return of_envelopes, np.repeat(of_envelopes, 5, axis=0) / 5


def novelty_curves(batch: Batch) -> Array:
    """(streams, hops, frames, CURVES): in each band, the onsets, the onsets weighted by loudness, and the loudness."""
    of_envelopes, of_mels = _band_weights()
    accents = np.sqrt(np.sqrt(batch.shared(mel_power)))
    accents *= np.maximum(batch.shared(mel_change), 0)
    curves = (
        matmul(batch.shared(onsets), of_envelopes),
        matmul(accents, of_mels),
        matmul(batch.shared(envelopes), of_envelopes),
    )
    return batch.by_hop(np.concatenate(curves, axis=-1))


def _shifts(multiples: tuple[float, ...]) -> Array:
    return np.asarray(np.round(BINS_AN_OCTAVE * np.log2(multiples)), int)


def _resampler(multiples: tuple[float, ...], size: int, *, is_lag: bool) -> Array:
    """(size, bins) weights that interpolate, or average where the logarithmic axis is the coarser one."""
    shifts = _shifts(multiples)
    tempos = SLOWEST * 2 ** (np.arange(shifts[0], len(TEMPOS) + shifts[-1]) / BINS_AN_OCTAVE)
    centres = _FRAMES_A_MINUTE / tempos if is_lag else tempos * _PADDED / _FRAMES_A_MINUTE
    widths = np.maximum(1, centres * (2 ** (1 / BINS_AN_OCTAVE) - 1))
    weights = np.maximum(0, 1 - np.abs(np.arange(size)[:, None] - centres) / widths)
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1) * np.sqrt(widths), np.float32)


@cache
def _matrices() -> tuple[BandedMatrix, BandedMatrix, Array]:
    """The two resamplers, and (tempos, multiples) indices into their joined outputs."""
    lags = _resampler(_OF_AUTOCORRELATION, _LAGS, is_lag=True)
    spectrum = 4 * _resampler(_OF_SPECTRUM, _SPECTRUM_BINS, is_lag=False)
    of_lags, of_spectrum = (_shifts(each) - _shifts(each)[0] for each in (_OF_AUTOCORRELATION, _OF_SPECTRUM))
    indices = np.arange(len(TEMPOS))[:, None] + np.concatenate((of_lags, lags.shape[1] + of_spectrum))
    return BandedMatrix(lags, _BINS_A_BLOCK), BandedMatrix(spectrum, _BINS_A_BLOCK), indices


def tempogram(curves: Array) -> Array:
    """(bins, CURVES) from up to WINDOW_HOPS hops' (frames, CURVES) `novelty_curves`. It does not depend on level."""
    to_lags, to_spectrum, _ = _matrices()
    padded = np.zeros((CURVES, _PADDED), np.float32)
    heard = padded[:, : len(curves)]
    heard[:] = curves.T
    means = heard.sum(axis=1, keepdims=True) / len(curves)
    heard -= means
    spectrum = magnitudes(padded)
    units = np.repeat(np.array([1, means[-BANDS:].mean() + FLOOR], np.float32), (BANDS, 2 * BANDS))
    spectrum /= (np.sqrt(np.vecdot(spectrum, spectrum)) + _FAINTEST * units)[:, None]
    autocorrelation = np.fft.irfft(np.square(spectrum).astype(np.complex64), norm="forward")
    parts = to_lags.apply(autocorrelation[:, :_LAGS]), to_spectrum.apply(spectrum[:, :_SPECTRUM_BINS])
    return np.ascontiguousarray(np.concatenate(parts, axis=1).T)


def at_multiples(tempograms: Array) -> Array:
    """(..., tempos, multiples x CURVES) from (..., bins, CURVES)."""
    return np.take(tempograms, _matrices()[2], axis=-2).reshape(*tempograms.shape[:-2], len(TEMPOS), -1)
