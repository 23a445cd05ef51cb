"""Standardisation and dense layers: the space in which a quantiser sees rows, and every small network."""

from dataclasses import dataclass, field

import numpy as np

from ..common.units import Array
from ..features.frames import matmul

# A row far outside the training data must not swamp the rest.
_MOST_DEVIATIONS = 8.0


@dataclass(frozen=True, eq=False)
class Projection:
    """Standardises rows, then applies dense layers with a rectifier between them. With no `mean` it does nothing."""

    mean: Array | None = None
    scale: Array | None = None
    weights: list[Array] = field(default_factory=list)
    biases: list[Array] = field(default_factory=list)

    def apply(self, rows: Array) -> Array:
        if self.mean is None:
            return rows
        rows = rows - self.mean
        rows *= self.scale
        rows.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=rows)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = matmul(np.maximum(rows, 0) if depth else rows, weight)
            rows += bias
        return rows
