"""The vocabulary of a bag of audio words, by k-means."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...models.quantisers import Codebook
from ..settings import Sample, Settings
from .kmeans import kmeans

_ROWS_A_WORD = 10
_MOST_ROWS_A_WORD = 100


class KMeansWords(Settings):
    """A small library gets fewer `words`, so that each stands for several rows.

    `softness` shares a row among nearby words; it is relative to the mean squared distance from a row to its word.
    """

    kind: Literal["kmeans"]
    words: int = Field(2000, ge=2, le=20_000)
    rounds: int = Field(20, ge=1, le=1000)
    softness: float = Field(0.0, ge=0, le=10)
    supervised: ClassVar[bool] = False
    output: ClassVar[str] = "histogram"

    def fit(self, sample: Sample, seed: int, threads: int = 1) -> Codebook:
        words = max(2, min(self.words, len(sample.rows) // _ROWS_A_WORD))
        rows = sample.rows[:: max(1, len(sample.rows) // (_MOST_ROWS_A_WORD * words))]
        # With thousands of words, k-means++ takes longer than all the rounds and scores no better than random rows.
        # These are the rows that scikit-learn's init="random" draws.
        chances = np.full(len(rows), 1 / len(rows), np.float32)
        start = np.random.RandomState(seed).choice(len(rows), words, replace=False, p=chances)
        centres, distortion = kmeans(rows, rows[start], self.rounds, threads)
        return Codebook(centres, self.softness * distortion)
