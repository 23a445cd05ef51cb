"""What a scorer is fitted on. As in a bag-of-words model, a document is one clip's mean vector over its hops."""

from typing import Any, NamedTuple

import numpy as np

from ...common.blocks import in_blocks
from ...common.units import Array
from ...models.scorers import Scorer, unit_length

_DENSE_AT_ONCE = 512


def genre_averager(genres: Array, weights: Array | float = 1.0) -> Array:
    """The (genres, items) matrix whose product with (items, width) rows is each genre's weighted mean row."""
    members = (genres == np.arange(genres.max() + 1)[:, None]) * weights
    return np.asarray(members / members.sum(axis=1, keepdims=True))


class Documents(NamedTuple):
    """`means` is a sparse (documents, size) array; `genres` has each one's index into the sorted labels.

    `short_means` are the same over one random window of up to 4 s, and `profiles` are the mean profiles.
    `also` is a second acceptable genre, or else the first again.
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

    def by_genre(self, weights: Array | float = 1.0) -> Array:
        """(genres, size): each genre's weighted mean document, so that a large genre weighs no more."""
        return np.asarray(genre_averager(self.genres, weights) @ self.means)

    def directions(self) -> Array:
        """(genres, profile): each genre's mean profile, at unit length."""
        return unit_length(genre_averager(self.genres) @ unit_length(self.profiles)).astype(np.float32)

    def mistaken_by(self, scorer: Scorer) -> Array:
        """A mask of the documents whose genre does not get the top score."""
        blocks = in_blocks(np.arange(len(self.genres)), _DENSE_AT_ONCE)
        tops = [scorer.score(self.means[block].toarray()).argmax(axis=1) for block in blocks]
        return np.asarray(np.concatenate(tops) != self.genres)
