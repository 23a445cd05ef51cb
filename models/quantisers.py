"""Quantisers. Each has `count(rows)`, from (hops, rows a hop, width) to additive vectors of shape (hops, size)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..features.frames import times
from ..units import Array


def histogram(indices: Array, size: int, weights: Array | None = None) -> Array:
    """For each hop, the share of its rows in each bin. `indices` and `weights` are (hops, rows a hop, ...)."""
    hops, rows = indices.shape[:2]
    flat = (indices.reshape(hops, -1) + size * np.arange(hops)[:, None]).ravel()
    counts = np.bincount(flat, None if weights is None else weights.ravel(), hops * size)
    return np.asarray(np.multiply(counts.reshape(hops, size), 1 / rows, dtype=np.float32))


@dataclass(frozen=True, eq=False)
class Codebook:
    """Each row is the word whose centre is nearest. `centres` is (words, width)."""

    centres: Array

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        return np.ascontiguousarray(self.centres.T), 0.5 * np.vecdot(self.centres, self.centres)

    def closeness(self, rows: Array) -> Array:
        """Minus half the squared distance to each centre, up to a constant for each row."""
        transposed, half_norms = self._terms
        closeness = times(rows, transposed)
        closeness -= half_norms
        return closeness

    def count(self, rows: Array) -> Array:
        return histogram(self.closeness(rows).argmax(axis=-1), len(self.centres))


Quantiser: TypeAlias = Codebook
