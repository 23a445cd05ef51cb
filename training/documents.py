"""Clips as the mean of their hops' vectors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..models.scorers import Scorer
from ..units import Array

_DENSE_AT_ONCE = 512


class Documents(NamedTuple):
    """`means` is a sparse (clips, size) array; `genres` has each clip's index into the sorted labels."""

    means: Any
    genres: Array

    def take(self, chosen: Array) -> "Documents":
        return Documents(self.means[chosen], self.genres[chosen])

    def by_genre(self, weights: Array | None = None) -> Array:
        """(genres, size): the weighted mean of each genre's clips, so that a large genre has no head start."""
        members = (self.genres == np.arange(self.genres.max() + 1)[:, None]) * (1.0 if weights is None else weights)
        return np.asarray((members / members.sum(axis=1, keepdims=True)) @ self.means)

    def dense(self) -> Iterator[Array]:
        for start in range(0, len(self.genres), _DENSE_AT_ONCE):
            yield self.means[start : start + _DENSE_AT_ONCE].toarray()

    def mistaken_by(self, scorer: Scorer) -> Array:
        return np.asarray(np.concatenate([scorer.score(means).argmax(axis=1) for means in self.dense()]) != self.genres)
