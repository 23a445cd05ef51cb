"""Clips as the mean of their hops' vectors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...common.units import Array
from ...models.scorers import Scorer, unit_length

_DENSE_AT_ONCE = 512


class Documents(NamedTuple):
    """`means` is a sparse (clips, size) array; `genres` has each one's index into the sorted labels.

    `short_means` are the same over a few seconds. `also` is a second acceptable genre, or else the first again.
    `clips` says which clip each came from, since a clip's `augmented` copies are documents too.
    """

    means: Any
    short_means: Any
    profiles: Array
    clips: Array
    augmented: Array
    genres: Array
    also: Array

    def of_clips(self, chosen: Array) -> "Documents":
        kept = np.flatnonzero(np.isin(self.clips, chosen))
        return Documents(*(column[kept] for column in self))

    def weights(self, of_copies: float) -> Array:
        """A clip weighs 1, and its augmented copies together `of_copies`, however many they are."""
        copies = np.bincount(self.clips, self.augmented)[self.clips]
        return np.where(self.augmented, of_copies / np.maximum(copies, 1), 1.0)

    def by_genre(self, weights: Array | None = None) -> Array:
        """(genres, size): the weighted mean of each genre's clips, so that a large genre has no head start."""
        return np.asarray(self._members(weights) @ self.means)

    def directions(self) -> Array:
        """(genres, profile): how each genre differs from music at large."""
        return unit_length(self._members(None) @ unit_length(self.profiles)).astype(np.float32)

    def _members(self, weights: Array | None) -> Array:
        members = (self.genres == np.arange(self.genres.max() + 1)[:, None]) * (1.0 if weights is None else weights)
        return np.asarray(members / members.sum(axis=1, keepdims=True))

    def dense(self) -> Iterator[Array]:
        for start in range(0, len(self.genres), _DENSE_AT_ONCE):
            yield self.means[start : start + _DENSE_AT_ONCE].toarray()

    def mistaken_by(self, scorer: Scorer) -> Array:
        return np.asarray(np.concatenate([scorer.score(means).argmax(axis=1) for means in self.dense()]) != self.genres)
