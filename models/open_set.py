"""Open-set rejection: turning away music of no known genre. Scores cannot tell, since they always sum to one."""

from dataclasses import dataclass

import numpy as np

from ..common.units import Array
from .scorers import unit_length


@dataclass(frozen=True, eq=False)
class OpenSetRejector:
    """Compares a window's mean profile, which is its whitened texture features, with each genre's.

    `directions` is (genres, profile) and has the genres' mean profiles at unit length. A window of `hops[i]` hops is
    accepted as a genre if its cosine similarity with that direction exceeds `least[i]`.
    """

    directions: Array
    hops: Array
    least: Array

    def margins(self, profiles: Array, hops: Array) -> Array:
        """(windows, genres), positive where accepted."""
        return np.asarray(unit_length(profiles) @ self.directions.T - np.interp(hops, self.hops, self.least)[:, None])
