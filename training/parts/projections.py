"""Fitting the space in which rows are quantised."""

from typing import ClassVar, Literal

import numpy as np

from ...common.units import Array
from ...models.projection import Projection
from ..settings import Sample, Settings


def standardiser(rows: Array) -> Projection:
    mean, deviation = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
    # A constant column varies by rounding, which must not be magnified.
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-4 * np.abs(mean) + 1e-7)
    return Projection(mean.astype(np.float32), scale.astype(np.float32))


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
