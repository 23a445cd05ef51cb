"""The scorers that need no iteration."""

from typing import Literal

import numpy as np

from ...models.scorers import Linear, Templates
from ..settings import Settings
from .documents import Documents


class TemplateScorer(Settings):
    """A genre's template is the mean histogram of its clips."""

    kind: Literal["templates"]
    distance: Literal["cosine", "euclidean"] = "cosine"

    def fit(self, documents: Documents, seed: int) -> Templates:
        return Templates(documents.by_genre().astype(np.float32), self.distance)


class VoteScorer(Settings):
    """No histograms are compared: each row votes for the genre that is commonest in its cell."""

    kind: Literal["vote"]

    def fit(self, documents: Documents, seed: int) -> Linear:
        shares = documents.by_genre()
        return Linear(((shares == shares.max(axis=0)) & (shares > 0)).T.astype(np.float32))


class SumScorer(Settings):
    """For quantisers that already give a vote or a log-likelihood for each genre."""

    kind: Literal["sum"]

    def fit(self, documents: Documents, seed: int) -> Linear:
        return Linear(np.eye(documents.means.shape[1], dtype=np.float32))
