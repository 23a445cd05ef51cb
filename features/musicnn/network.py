"""musicnn's forward pass.

Training left only 64 of the first layer's 561 filters with any weights. The rest give constants, so they are folded
into the layers that follow. That changes no output beyond rounding, and saves nine tenths of the work.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...common.blocks import in_blocks
from ...common.units import Array
from ..frames import matmul, sliding
from .weights import load_tensors

MELS = 96
BLOCK = 32
_TIMBRAL, _TEMPORAL, _MIDDLE = ("narrow", "wide"), ("long", "medium", "short"), ("middle1", "middle2", "middle3")
_BEFORE, _AFTER = 63, 64
_REACH = 3
_TAPS = 2 * _REACH + 1
# A Toeplitz matrix for more frames is mostly zeros, and one for fewer is too small for BLAS.
_TOEPLITZ_FRAMES = 16
# The first layer's outputs for this many frames stay in the processor's cache.
_FRAMES_AT_ONCE = 256
LOOK_AHEAD_FRAMES = _AFTER + len(_MIDDLE) * _REACH
_DEAD = 1e-7
# Smaller weights change nothing, and their products would be subnormal numbers, which are slow.
_NEGLIGIBLE = 1e-12

Extend: TypeAlias = Callable[[str, Array, int, int], Array]
"""(layer, values, before, after) to values with that many more frames: padding in a patch, the past in a stream."""


class _Layer(NamedTuple):
    kernel: Array
    bias: Array
    scale: Array
    shift: Array

    def finish(self, sums: Array) -> Array:
        """Bias, rectifier and batch normalisation, in place."""
        sums += self.bias
        np.maximum(sums, 0, out=sums)
        sums *= self.scale
        sums += self.shift
        return sums


def _floats(array: Array) -> Array:
    return np.ascontiguousarray(np.where(np.abs(array) < _NEGLIGIBLE, 0, array), np.float32)


class _MelCorrelation:
    """The maximum along the mel axis of a correlation with a (frames, mels, filters) kernel, as a product of spectra.

    With the phase taken from the middle output, the two outputs at one distance from it are `even + odd` and
    `even - odd`. The larger is `even + |odd|`, so only half of the inverse transform is needed.
    """

    def __init__(self, kernel: Array) -> None:
        middle = (MELS - kernel.shape[1]) / 2
        angles = 2 * np.pi * np.fft.rfftfreq(MELS)
        spectra = np.fft.rfft(kernel.astype(float), MELS, axis=1).conj().transpose(1, 2, 0)
        spectra *= np.exp(1j * angles * middle)[:, None, None]
        self._products = _floats(np.block([[spectra.real, -spectra.imag], [spectra.imag, spectra.real]]))
        phases = np.outer(np.arange(middle, -0.25, -1), angles)
        weights = np.pad(np.full(len(angles) - 2, 2.0), 1, constant_values=1) / MELS
        self._cosines, self._sines = _floats(np.cos(phases) * weights), _floats(np.sin(phases) * weights)

    def peaks(self, patches: Array) -> Array:
        """(filters, frames), from (bins, real and imaginary parts x the kernel's frames, frames) spectra."""
        products = (self._products @ patches).reshape(len(patches), 2, -1)
        even, odd = self._cosines @ products[:, 0], self._sines @ products[:, 1]
        even += np.abs(odd, out=odd)
        return np.asarray(even.max(axis=0).reshape(-1, patches.shape[-1]))


def _along_time(kernel: Array) -> Array:
    """A (frames, 1, filters) kernel as the Toeplitz matrix that gives _TOEPLITZ_FRAMES of its outputs at once."""
    last = _TOEPLITZ_FRAMES - 1
    shifted = [np.pad(kernel[:, 0], ((start, last - start), (0, 0))) for start in range(_TOEPLITZ_FRAMES)]
    return _floats(np.concatenate(shifted, axis=1))


class Network:
    def __init__(self, tensors: dict[str, Array]) -> None:
        def layer(name: str) -> _Layer:
            return _Layer(*(_floats(tensors[f"{name}.{part}"]) for part in _Layer._fields))

        self._input = float(tensors["input.scale"][0]), float(tensors["input.shift"][0])
        first = [layer(name) for name in _TIMBRAL + _TEMPORAL]
        lives = [np.abs(each.kernel * each.scale).sum(axis=(0, 1)) > _DEAD for each in first]
        live = np.concatenate(lives)
        everything = _Layer(np.zeros(0), *(np.concatenate(parts) for parts in list(zip(*first, strict=True))[1:]))
        constants = everything.finish(np.zeros(len(live), np.float32)) * ~live
        self._first = _Layer(np.zeros(0), *(part[live] for part in everything[1:]))
        # Pooling follows normalisation, so a negative scale wants the minimum: minus the negated filter's maximum.
        self._signs = np.sign(self._first.scale)
        kernels = [(each.kernel * np.sign(each.scale))[..., alive] for each, alive in zip(first, lives, strict=True)]
        self._forward_transform = _floats(np.fft.rfft(np.eye(MELS)).view(float))
        self._timbral = [_MelCorrelation(kernel) for kernel in kernels[: len(_TIMBRAL)]]
        self._temporal = [_along_time(kernel) for kernel in kernels[len(_TIMBRAL) :]]

        # One channel of ones stands for all the constants, so that zero padding still hides them at a patch's edges.
        self._middle = [layer(name) for name in _MIDDLE]
        kernel = self._middle[0].kernel
        folded = np.concatenate(((constants @ kernel)[:, None], kernel[:, live]), axis=1)
        self._middle[0] = self._middle[0]._replace(kernel=_floats(folded))

        dense = layer("dense")
        kept = np.repeat(np.pad(live, (0, len(dense.kernel) // 2 - len(live)), constant_values=True), 2)
        fixed = np.repeat(np.pad(constants, (0, len(kept) // 2 - len(live))), 2)
        bias = dense.bias + (fixed * tensors["pooled.scale"] + tensors["pooled.shift"]) @ dense.kernel
        self._dense = dense._replace(kernel=_floats((dense.kernel * tensors["pooled.scale"][:, None])[kept]), bias=bias)
        self._output = _floats(tensors["output.kernel"]), tensors["output.bias"]

    def channels(self, log_mel: Array, extend: Extend) -> Array:
        """(streams, frames, MELS) to every live channel of the front and the middle, a row a frame."""
        streams, frames, _ = log_mel.shape
        context = extend("input", log_mel * self._input[0] + self._input[1], _BEFORE, _AFTER)
        if spare := -frames % _TOEPLITZ_FRAMES:
            context = np.pad(context, ((0, 0), (0, spare), (0, 0)))
        peaks = np.concatenate([self._timbral_peaks(context), *self._temporal_peaks(context)], axis=-1)[:, :frames]
        channels = np.concatenate(
            (np.ones((streams, frames, 1), np.float32), self._first.finish(peaks * self._signs)), axis=-1
        )
        for depth, layer in enumerate(self._middle):
            context = extend(_MIDDLE[depth], channels, _REACH, _REACH)
            inputs = np.ascontiguousarray(context[..., -layer.kernel.shape[1] :])
            patches = sliding(inputs, _TAPS).reshape(streams, frames, -1)
            outputs = layer.finish(matmul(patches, layer.kernel.reshape(patches.shape[-1], -1)))
            if depth:
                outputs += inputs[:, _REACH:-_REACH]
            channels = np.concatenate((context[:, _REACH:-_REACH], outputs), axis=-1)
        return channels[..., 1:]

    def embed(self, pooled: Array) -> Array:
        """The penultimate layer's 200 values, from each channel's maximum and mean side by side."""
        return self._dense.finish(matmul(pooled, self._dense.kernel))

    def tags(self, embedding: Array) -> Array:
        """The 50 tags' probabilities."""
        logits = matmul(embedding, self._output[0]) + self._output[1]
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))

    def _timbral_peaks(self, context: Array) -> Array:
        spectra = matmul(context[:, _BEFORE - _REACH : _REACH - _AFTER], self._forward_transform)
        by_bin = np.ascontiguousarray(spectra.transpose(2, 0, 1))
        patches = sliding_window_view(by_bin, _TAPS, axis=2).transpose(0, 3, 1, 2).reshape(MELS // 2 + 1, 2 * _TAPS, -1)
        blocks = (block.T for block in in_blocks(patches.T, _FRAMES_AT_ONCE))
        peaks = np.hstack([np.vstack([layer.peaks(block) for layer in self._timbral]) for block in blocks])
        return peaks.T.reshape(len(context), -1, len(peaks))

    def _temporal_peaks(self, context: Array) -> list[Array]:
        windows = sliding(context, _TOEPLITZ_FRAMES + _BEFORE + _AFTER, _TOEPLITZ_FRAMES).swapaxes(-1, -2)
        blocks = list(in_blocks(windows, max(1, _FRAMES_AT_ONCE // _TOEPLITZ_FRAMES // windows.shape[1])))
        peaks = []
        for matrix in self._temporal:
            start = (windows.shape[-1] - len(matrix)) // 2
            peak = np.concatenate([(block[..., start : start + len(matrix)] @ matrix).max(axis=2) for block in blocks])
            peaks.append(peak.reshape(len(context), -1, matrix.shape[1] // _TOEPLITZ_FRAMES))
        return peaks


@cache
def network() -> Network:
    return Network(load_tensors())


def patch_tags(log_mel: Array) -> Array:
    """The tags of one whole (frames, MELS) patch, as the authors compute them. The stream is measured against this."""
    channels = network().channels(log_mel[None], lambda _, values, *edges: np.pad(values, ((0, 0), edges, (0, 0))))[0]
    return network().tags(network().embed(np.column_stack((channels.max(axis=0), channels.mean(axis=0))).ravel()))
