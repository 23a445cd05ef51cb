"""Hops to frames and their spectra. Frames are uncentred: each ends where its step ends."""

from functools import cache

import numpy as np

from ..common.units import Array
from .batch import Batch


def sliding(values: Array, length: int, step: int = 1) -> Array:
    """A view of contiguous (streams, steps, ...) as (streams, windows, length, ...)."""
    streams, steps, *rest = values.shape
    by_stream, by_step, *by_rest = values.strides
    shape = (streams, (steps - length) // step + 1, length, *rest)
    return np.ndarray(shape, values.dtype, values, 0, (by_stream, by_step * step, by_step, *by_rest))


def raw_frames(batch: Batch, length: int, step: int) -> Array:
    """(streams, frames, length) samples."""
    samples = batch.audio.reshape(batch.streams, -1)
    if length <= step:
        return samples.reshape(batch.streams, -1, step)[..., step - length :]
    return sliding(batch.with_past(("frames", length, step), samples, length - step, cycle=0), length, step)


@cache
def hamming(length: int) -> Array:
    return np.hamming(length).astype(np.float32)


def fft_size(length: int) -> int:
    return 1 << (length - 1).bit_length()


def taper(frames: Array, window: Array, *, preemphasis: float = 0.0, size: int) -> Array:
    """Frames times `window`, padded with zeros to `size`. Pre-emphasis stays inside each frame, as in HTK."""
    length = len(window)
    tapered = np.empty((*frames.shape[:-1], size), np.float32)
    tapered[..., length:] = 0
    if preemphasis:
        np.multiply(frames[..., :-1], -preemphasis, out=tapered[..., 1:length])
        tapered[..., 0] = -preemphasis * frames[..., 0]
        tapered[..., :length] += frames
        frames = tapered[..., :length]
    np.multiply(frames, window, out=tapered[..., :length])
    return tapered


def magnitudes(tapered: Array, bins: int | None = None) -> Array:
    """The magnitude of the spectrum's first `bins`, divided by the FFT size. With other norms NumPy uses float64."""
    return np.abs(np.fft.rfft(tapered, norm="forward")[..., :bins])


def spectrum(batch: Batch, length: int, step: int, preemphasis: float) -> Array:
    """(streams, frames, bins) magnitudes of Hamming frames."""
    frames = batch.shared(raw_frames, length, step)
    return magnitudes(taper(frames, hamming(length), preemphasis=preemphasis, size=fft_size(length)))


def power_spectrum(batch: Batch, length: int, step: int, preemphasis: float) -> Array:
    return np.square(batch.shared(spectrum, length, step, preemphasis))


def matmul(values: Array, matrix: Array) -> Array:
    """`values @ matrix` over the last axis, as one BLAS call however many axes lead."""
    product: Array = values.reshape(-1, values.shape[-1]) @ matrix
    return product.reshape(*values.shape[:-1], *matrix.shape[1:])
