"""Audio words by k-means."""

import warnings
from typing import ClassVar, Literal

from pydantic import Field

from ..models.quantisers import Codebook
from .settings import Sample, Settings

_ROWS_A_WORD = 10


class KMeansWords(Settings):
    """A small library gets fewer `words`, so that each stands for several rows."""

    kind: Literal["kmeans"]
    words: int = Field(2000, ge=2, le=20_000)
    rounds: int = Field(20, ge=1, le=1000)
    supervised: ClassVar[bool] = False
    output: ClassVar[str] = "histogram"

    def fit(self, sample: Sample, seed: int) -> Codebook:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        words = max(2, min(self.words, len(sample.rows) // _ROWS_A_WORD))
        # With thousands of words, k-means++ takes longer than all the rounds and scores no better.
        kmeans = KMeans(words, init="random", n_init=1, max_iter=self.rounds, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return Codebook(kmeans.fit(sample.rows).cluster_centers_)
