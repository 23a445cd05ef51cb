"""musicnn's forward pass.

Training left only 64 of the first layer's 561 filters with any weights. The rest give constants, so they are folded
into the layers that follow. That changes no output beyond rounding, and saves nine tenths of the work.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from ...common.units import Array
from ..frames import matmul, sliding
from .weights import load_tensors

MELS = 96
BLOCK = 32
_TIMBRAL, _TEMPORAL, _MIDDLE = ("narrow", "wide"), ("long", "medium", "short"), ("middle1", "middle2", "middle3")
_BEFORE, _AFTER = 63, 64
_REACH = 3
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
        sums += self.bias
        return np.asarray(np.maximum(sums, 0, out=sums) * self.scale + self.shift)


def _floats(array: Array) -> Array:
    return np.ascontiguousarray(np.where(np.abs(array) < _NEGLIGIBLE, 0, array), np.float32)


def _across_mels(kernel: Array) -> tuple[Array, Array]:
    """A (frames, mels, filters) kernel as products of spectra along the mel axis, and the transform back."""
    spectra = np.fft.rfft(kernel.astype(float), MELS, axis=1).conj().transpose(1, 0, 2)
    to_real, to_imaginary = (
        np.stack((spectra.real, -spectra.imag), axis=2),
        np.stack((spectra.imag, spectra.real), axis=2),
    )
    products = np.stack((to_real, to_imaginary), axis=1).reshape(len(spectra), 2, -1, kernel.shape[-1])
    units = np.eye(2 * len(spectra)).view(complex)
    return _floats(products), _floats(np.fft.irfft(units, MELS)[:, : MELS - kernel.shape[1] + 1].T)


def _along_time(kernel: Array) -> Array:
    """A (frames, 1, filters) kernel as the matrix that gives a block of its outputs at once."""
    shifted = [np.pad(kernel[:, 0], ((start, BLOCK - 1 - start), (0, 0))) for start in range(BLOCK)]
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
        self._timbral = [_across_mels(kernel) for kernel in kernels[: len(_TIMBRAL)]]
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
        if spare := -frames % BLOCK:
            context = np.pad(context, ((0, 0), (0, spare), (0, 0)))
        peaks = np.concatenate([*self._timbral_peaks(context), *self._temporal_peaks(context)], axis=-1)[:, :frames]
        channels = np.concatenate(
            (np.ones((streams, frames, 1), np.float32), self._first.finish(peaks * self._signs)), axis=-1
        )
        for depth, layer in enumerate(self._middle):
            context = extend(_MIDDLE[depth], channels, _REACH, _REACH)
            inputs = np.ascontiguousarray(context[..., -layer.kernel.shape[1] :])
            patches = sliding(inputs, 2 * _REACH + 1).reshape(streams, frames, -1)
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

    def _timbral_peaks(self, context: Array) -> list[Array]:
        spectra = matmul(context[:, _BEFORE - _REACH : _REACH - _AFTER], self._forward_transform)
        streams, frames, _ = spectra.shape
        by_bin = np.ascontiguousarray(spectra.view(np.complex64).transpose(2, 0, 1)).view(np.float32)
        patches = sliding(by_bin.reshape(-1, frames, 2), 2 * _REACH + 1).reshape(
            len(by_bin), 1, -1, 2 * (2 * _REACH + 1)
        )
        return [
            (back @ (patches @ products).reshape(back.shape[1], -1))
            .max(axis=0)
            .reshape(streams, -1, products.shape[-1])
            for products, back in self._timbral
        ]

    def _temporal_peaks(self, context: Array) -> list[Array]:
        blocks = sliding(context, BLOCK + _BEFORE + _AFTER, BLOCK).swapaxes(-1, -2)
        peaks = []
        for matrix in self._temporal:
            start = (blocks.shape[-1] - len(matrix)) // 2
            peak = (blocks[..., start : start + len(matrix)] @ matrix).max(axis=2)
            peaks.append(peak.reshape(len(context), -1, matrix.shape[1] // BLOCK))
        return peaks


@cache
def network() -> Network:
    return Network(load_tensors())


def patch_tags(log_mel: Array) -> Array:
    """The tags of one whole (frames, MELS) patch, as the authors compute them. The stream is measured against this."""
    channels = network().channels(log_mel[None], lambda _, values, *edges: np.pad(values, ((0, 0), edges, (0, 0))))[0]
    return network().tags(network().embed(np.column_stack((channels.max(axis=0), channels.mean(axis=0))).ravel()))
