"""Fitting the space in which rows are quantised."""

from typing import ClassVar, Literal

import numpy as np

from ..models.projection import Projection
from ..units import Array
from .settings import Sample, Settings


def standardiser(rows: Array) -> Projection:
    deviation = rows.std(axis=0, dtype=np.float64)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-7)
    return Projection(rows.mean(axis=0, dtype=np.float64).astype(np.float32), scale.astype(np.float32))


class Raw(Settings):
    """Distances between the rows as they are."""

    kind: Literal["raw"]
    supervised: ClassVar[bool] = False

    def fit(self, sample: Sample, seed: int) -> Projection:
        return Projection()


class Standard(Settings):
    """Zero mean and unit deviation in each column."""

    kind: Literal["standard"]
    supervised: ClassVar[bool] = False

    def fit(self, sample: Sample, seed: int) -> Projection:
        return standardiser(sample.rows)
