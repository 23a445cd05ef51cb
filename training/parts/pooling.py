"""In place of a quantiser: the window keeps the mean of its rows."""

from typing import ClassVar, Literal

from ...models.quantisers import MeanPooling
from ..settings import Sample, Settings


class MeanOfRows(Settings):
    kind: Literal["mean"]
    supervised: ClassVar[bool] = False
    output: ClassVar[str] = "means"

    def fit(self, sample: Sample, seed: int, threads: int = 1) -> MeanPooling:
        return MeanPooling(sample.rows.shape[1])
