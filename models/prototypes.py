"""What lets a model be taught without its training data: a Gaussian for each genre, with one shared covariance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..common.units import Array
from .calibration import softmax
from .projection import Projection
from .scorers import unit_length


@dataclass(frozen=True, eq=False)
class Anchors:
    """Training clips that the model had right when they were held out, which show what a lesson would cost.

    A taught prototype takes a clip from its genre if its logit there passes the clip's `bar`. `tried` counts the wrong
    clips too.
    """

    points: Array
    bars: Array
    genres: Array
    tried: int


@dataclass(frozen=True, eq=False)
class Prototypes:
    """`whitening` takes the part of a mean vector that it `reads` to the space of the (prototypes, size) `centres`.

    The first centres are the scorer's own genres. The last were taught, and `taught` has the genre of each.
    """

    reads: Literal["counts", "profiles"]
    whitening: Projection
    centres: Array
    log_priors: Array
    taught: Array
    anchors: Anchors | None = None

    def embed(self, means: Array) -> Array:
        return self.whitening.apply(unit_length(means) if self.reads == "profiles" else means)

    def revise(self, probabilities: Array, means: Array, trust: Array, genres: int) -> Array:
        """Taught prototypes take their share of each window, and the scorer's `probabilities` divide the rest.

        So its own genres keep their order. `trust` is from 0 to 1, and lower for short windows.
        """
        shares = softmax(log_likelihoods(self.embed(means), self.centres) * trust[:, None] + self.log_priors)
        revised = np.zeros((len(means), genres), np.float32)
        revised[:, : probabilities.shape[1]] = probabilities * shares[:, : -len(self.taught)].sum(axis=1, keepdims=True)
        return np.asarray(revised + shares[:, -len(self.taught) :] @ np.eye(genres, dtype=np.float32)[self.taught])


def log_likelihoods(points: Array, centres: Array) -> Array:
    """(points, centres), for unit Gaussians, without the term that is the same for every centre."""
    return np.asarray(points @ centres.T - np.vecdot(centres, centres) / 2)
