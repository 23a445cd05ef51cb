"""Audio words by k-means."""

import warnings
from typing import ClassVar, Literal

from pydantic import Field

from ...models.quantisers import Codebook
from ..settings import Sample, Settings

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

    def fit(self, sample: Sample, seed: int) -> Codebook:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        words = max(2, min(self.words, len(sample.rows) // _ROWS_A_WORD))
        # With thousands of words, k-means++ takes longer than all the rounds and scores no better.
        kmeans = KMeans(words, init="random", n_init=1, max_iter=self.rounds, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            kmeans.fit(sample.rows[:: max(1, len(sample.rows) // (_MOST_ROWS_A_WORD * words))])
        return Codebook(kmeans.cluster_centers_, self.softness * float(kmeans.inertia_) / len(kmeans.labels_))
