"""Quantisers. Each has `count(rows)`, from (hops, rows a hop, width) to additive vectors of shape (hops, size)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..common.units import Array
from ..features.frames import matmul
from ..features.rows import mean_over_frames

# The least exponent: below it lie subnormal numbers, which are slow.
_NEGLIGIBLE = -40.0


def histogram(indices: Array, size: int) -> Array:
    """For each hop, the share of its rows in each bin. `indices` is (hops, rows a hop)."""
    hops, rows = indices.shape[:2]
    flat = (indices.reshape(hops, -1) + size * np.arange(hops)[:, None]).ravel()
    counts = np.zeros((hops, size), np.float32)
    np.add.at(counts.ravel(), flat, np.float32(1))
    if rows > 1:
        counts *= np.float32(1 / rows)
    return counts


@dataclass(frozen=True, eq=False)
class Codebook:
    """Each row is the word whose centre is nearest. `centres` is (words, width).

    With a `blur`, a row is shared among the words near it, as by Gaussians of that variance.
    """

    centres: Array
    blur: float = 0.0

    @property
    def size(self) -> int:
        return len(self.centres)

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        return np.ascontiguousarray(self.centres.T), 0.5 * np.vecdot(self.centres, self.centres)

    def closeness(self, rows: Array) -> Array:
        """Minus half the squared distance to each centre, up to a constant for each row."""
        transposed, half_norms = self._terms
        closeness = matmul(rows, transposed)
        closeness -= half_norms
        return closeness

    def count(self, rows: Array) -> Array:
        closeness = self.closeness(rows)
        if not self.blur:
            return histogram(closeness.argmax(axis=-1), len(self.centres))
        closeness -= closeness.max(axis=-1, keepdims=True)
        closeness *= 1 / self.blur
        shares = np.exp(np.maximum(closeness, _NEGLIGIBLE, out=closeness), out=closeness)
        shares /= shares.sum(axis=-1, keepdims=True)
        return mean_over_frames(shares)


@dataclass(frozen=True, eq=False)
class NearestVote:
    """Each row votes for the commonest genre among its nearest prototypes; the nearest one settles a tie."""

    codebook: Codebook
    genres: Array
    neighbours: int

    @cached_property
    def size(self) -> int:
        return int(self.genres.max()) + 1

    def classify(self, rows: Array) -> Array:
        closeness = self.codebook.closeness(rows.reshape(-1, rows.shape[-1]))
        each = np.arange(len(closeness))
        votes = np.zeros((len(closeness), self.size), np.float32)
        for rank in range(min(self.neighbours, len(self.genres))):
            nearest = closeness.argmax(axis=1)
            closeness[each, nearest] = -np.inf
            votes[each, self.genres[nearest]] += 1 + 0.5 ** (rank + 1)
        return np.asarray(votes.argmax(axis=1)).reshape(rows.shape[:-1])

    def count(self, rows: Array) -> Array:
        return histogram(self.classify(rows), self.size)


@dataclass(frozen=True, eq=False)
class Tree:
    """Node n sends a row to `children[n, 1]` if its `columns[n]` exceeds `thresholds[n]`, else to `children[n, 0]`.

    The first `cells` nodes are the leaves, which lead to themselves. The last node is the root.
    """

    columns: Array
    thresholds: Array
    children: Array
    cells: int

    @property
    def size(self) -> int:
        return self.cells

    def cell(self, rows: Array) -> Array:
        values, children = rows.ravel(), self.children.ravel()
        starts = np.arange(0, values.size, rows.shape[-1])
        nodes = np.full(len(starts), len(self.columns) - 1)
        for _ in range(len(self.columns)):
            above = values.take(starts + self.columns.take(nodes)) > self.thresholds.take(nodes)
            nodes = children.take(nodes + nodes + above)
            if nodes.max() < self.cells:
                return np.asarray(nodes.reshape(rows.shape[:-1]))
        raise ValueError("the tree has a cycle")

    def count(self, rows: Array) -> Array:
        return histogram(self.cell(rows), self.cells)


@dataclass(frozen=True, eq=False)
class Mixtures:
    """A diagonal Gaussian mixture for each genre. A hop's vector is its rows' mean log-likelihood under each.

    `means` and `variances` are (components, genres, width); `log_weights` is (components, genres).
    """

    means: Array
    variances: Array
    log_weights: Array

    @property
    def size(self) -> int:
        return int(self.log_weights.shape[1])

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        pull = self.means / self.variances
        matrix = np.concatenate((-0.5 / self.variances, pull), axis=-1)
        constants = self.log_weights - 0.5 * (np.log(2 * np.pi * self.variances) + pull * self.means).sum(axis=-1)
        return np.ascontiguousarray(matrix.reshape(constants.size, -1).T), constants

    def count(self, rows: Array) -> Array:
        matrix, constants = self._terms
        joint = matmul(np.concatenate((rows * rows, rows), axis=-1), matrix).reshape(*rows.shape[:2], *constants.shape)
        joint += constants
        peak = joint.max(axis=2)
        spread = np.exp(np.maximum(joint - peak[:, :, None], _NEGLIGIBLE)).sum(axis=2)
        return np.asarray((peak + np.log(spread)).mean(axis=1))


@dataclass(frozen=True, eq=False)
class MeanPooling:
    """Quantises nothing: a hop's vector is the mean of its rows, which are `size` wide."""

    size: int

    def count(self, rows: Array) -> Array:
        return rows[:, 0] if rows.shape[1] == 1 else mean_over_frames(rows)


Quantiser: TypeAlias = Codebook | NearestVote | Tree | Mixtures | MeanPooling
