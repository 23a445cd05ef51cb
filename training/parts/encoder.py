"""A supervised projection, in which rows of one genre lie together."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...common.units import Array
from ...models.projection import Projection
from ..settings import Sample, Settings
from .discriminant import blend, discriminant
from .kmeans import group_means
from .network import BATCH, Regularisation, fit_network
from .projections import standardiser

_ROW_SCATTER = 0.15
_FEWEST_STEPS = 300


def _centres_and_scatter(rows: Array, sample: Sample) -> tuple[Array, Array]:
    """The genres' centres, and the scatter within genres: mostly between clips, as a window averages out the rest."""
    centres = group_means(rows, sample.genres)
    shares = np.bincount(sample.genres) / len(rows)
    row_scatter = rows.T @ rows / len(rows) - (centres.T * shares) @ centres
    source_genres = sample.genres[np.unique(sample.sources, return_index=True)[1]]
    offsets = group_means(rows, sample.sources) - centres[source_genres]
    return centres, offsets.T @ offsets / len(offsets) + _ROW_SCATTER * row_scatter


class Encoder(Settings):
    """The sum of a small network's logits and a linear discriminant's: one direction for each genre."""

    kind: Literal["encoder"]
    hidden: int = Field(256, ge=4, le=4096)
    epochs: float = Field(4, gt=0, le=1000)
    dropout: float = Field(0.15, ge=0, le=0.9)
    shrinkage: float = Field(0.06, ge=0, le=1000)
    linear_share: float = Field(0.5, ge=0, le=1)
    supervised: ClassVar[bool] = True

    def fit(self, sample: Sample, seed: int) -> Projection:
        scaling = standardiser(sample.rows)
        rows = scaling.apply(sample.rows)
        network = fit_network(
            rows,
            np.eye(sample.genre_count, dtype=np.float32)[sample.genres],
            hidden=[self.hidden],
            steps=max(_FEWEST_STEPS, round(self.epochs * len(rows) / BATCH)),
            regularisation=Regularisation(self.dropout),
            seed=seed,
        )
        linear = discriminant(*_centres_and_scatter(rows, sample), self.shrinkage, sample.genre_sizes.sum())
        return Projection(scaling.mean, scaling.scale, *blend(network, linear, self.linear_share, rows))
