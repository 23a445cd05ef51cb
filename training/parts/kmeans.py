"""Lloyd's k-means, with the same result on any number of threads.

scikit-learn's adds up its threads' sums in the order in which they finish, and compares every row with every centre
in every iteration. Here threads only search, in fixed chunks, and centres that have not moved are skipped.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import scipy

from ...common.blocks import in_blocks
from ...common.units import Array

# A chunk's table of rows by centres should stay in the processor's cache.
_PAIRS_AT_ONCE = 1 << 20


class Clustering(NamedTuple):
    """(clusters, width) `centres`, and the mean squared distance from a row to its nearest."""

    centres: Array
    distortion: float


def group_means(rows: Array, groups: Array, count: int = 0) -> Array:
    """(groups, width): the mean row of each of at least `count` numbered groups, or zeros for an empty one."""
    sizes = np.bincount(groups, minlength=count)
    ones = np.ones(len(groups), np.float32)
    members = scipy.sparse.csc_array((ones, groups, np.arange(len(groups) + 1)), (len(sizes), len(groups)))
    return np.asarray(members @ rows / np.maximum(sizes, 1, dtype=np.float32)[:, None])


def kmeans(rows: Array, centres: Array, iterations: int, threads: int = 1) -> Clustering:
    """Refine (clusters, width) `centres` on float32 (count, width) `rows`, for `iterations` or until none moves."""
    origin = rows.mean(axis=0)  # far from zero, float32 products would lose the distances
    rows, centres = rows - origin, centres - origin
    with ThreadPoolExecutor(threads) as pool:
        assignment = _Assignment(rows, pool)
        assignment.update(centres, np.ones(len(centres), bool))
        for _ in range(iterations):
            previous, centres = centres, assignment.means(len(centres))
            if not (has_moved := (centres != previous).any(axis=1)).any():
                break
            assignment.update(centres, has_moved)
    offsets = rows - centres[assignment.labels]
    return Clustering(centres + origin, float(np.vecdot(offsets, offsets).mean()))


class _Assignment:
    """Each row's nearest centre, and its closeness to it: x.c - |c|^2 / 2, which grows as the distance falls."""

    def __init__(self, rows: Array, pool: ThreadPoolExecutor) -> None:
        self._rows, self._pool = rows, pool
        # With a column of ones, closeness is a single matrix product.
        self._extended = np.column_stack((rows, np.ones(len(rows), np.float32)))
        self._closeness = np.full(len(rows), -np.inf, np.float32)
        self.labels = np.zeros(len(rows), np.intp)

    def means(self, count: int) -> Array:
        """The clusters' mean rows. An empty cluster takes one of the rows that are farthest from their centres."""
        labels = self.labels.copy()
        if len(empty := np.flatnonzero(np.bincount(labels, minlength=count) == 0)):
            squared_distances = np.vecdot(self._rows, self._rows) - 2 * self._closeness
            labels[np.argsort(-squared_distances, kind="stable")[: len(empty)]] = empty
        return group_means(self._rows, labels, count)

    def update(self, centres: Array, has_moved: Array) -> None:
        """A centre that has not moved lost to a row's own before, so it can win only where the row is now worse off."""
        before = self._closeness.copy()
        self._closeness[has_moved[self.labels]] = -np.inf
        self._search(np.arange(len(before)), centres, np.flatnonzero(has_moved))
        if not has_moved.all():
            self._search(np.flatnonzero(self._closeness < before), centres, np.flatnonzero(~has_moved))

    def _search(self, row_indices: Array, centres: Array, candidates: Array) -> None:
        """Give each of these rows to the nearest of the `candidates`, if that is nearer than its centre."""
        centres = centres[candidates]
        terms = np.ascontiguousarray(np.column_stack((centres, -0.5 * np.vecdot(centres, centres))).T)

        def search(chunk: Array) -> None:
            table = self._extended.take(chunk, axis=0) @ terms
            nearest = table.argmax(axis=1)
            closeness = table[np.arange(len(chunk)), nearest]
            wins = closeness > self._closeness[chunk]
            self.labels[chunk[wins]], self._closeness[chunk[wins]] = candidates[nearest[wins]], closeness[wins]

        list(self._pool.map(search, in_blocks(row_indices, max(1, _PAIRS_AT_ONCE // len(candidates)))))
