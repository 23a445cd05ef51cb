"""The Gaussian mixture baseline."""

import warnings
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...models.quantisers import Mixtures
from ..settings import Sample, Settings
from ..workers import one_thread

_ROWS_A_COMPONENT = 20
_UNUSED = -1e4


class GenreMixtures(Settings):
    """A diagonal mixture for each genre. A genre with few rows gets fewer `components`."""

    kind: Literal["gmm"]
    components: int = Field(30, ge=1, le=512)
    rounds: int = Field(50, ge=1, le=1000)
    supervised: ClassVar[bool] = True
    output: ClassVar[str] = "log-likelihoods"

    def fit(self, sample: Sample, seed: int, threads: int = 1) -> Mixtures:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        shape = self.components, sample.genre_count, sample.rows.shape[1]
        fitted = Mixtures(
            np.zeros(shape, np.float32), np.ones(shape, np.float32), np.full(shape[:2], _UNUSED, np.float32)
        )
        floor = 1e-2 * float(np.median(sample.rows.var(axis=0))) + 1e-9
        for genre in range(sample.genre_count):
            rows = sample.rows[sample.genres == genre].astype(np.float64)
            count = max(1, min(self.components, len(rows) // _ROWS_A_COMPONENT))
            mixture = GaussianMixture(
                count, covariance_type="diag", reg_covar=floor, max_iter=self.rounds, random_state=seed
            )
            with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                mixture.fit(rows)
            fitted.means[:count, genre] = mixture.means_
            fitted.variances[:count, genre] = mixture.covariances_
            fitted.log_weights[:count, genre] = np.log(mixture.weights_)
        return fitted
