"""Whether music is like anything that a model was trained on. Scores cannot tell, since they always sum to one."""

from dataclasses import dataclass

import numpy as np

from ..common.units import Array
from .scorers import unit_length


@dataclass(frozen=True, eq=False)
class Familiarity:
    """`directions` (genres, profile) says how each genre differs from music at large.

    A window of `hops[i]` hops is familiar as a genre if its profile's cosine with that direction exceeds `least[i]`.
    """

    directions: Array
    hops: Array
    least: Array

    def margins(self, profiles: Array, hops: Array) -> Array:
        """(windows, genres), positive where familiar."""
        return np.asarray(unit_length(profiles) @ self.directions.T - np.interp(hops, self.hops, self.least)[:, None])
