"""A supervised projection, in which rows of one genre lie together."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from ...models.projection import Projection
from ...units import Array
from ..settings import Sample, Settings
from .network import fit_network
from .projections import standardiser

_ROW_SCATTER = 0.15
_FEWEST_STEPS = 300


def group_means(rows: Array, groups: Array) -> Array:
    members = csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))
    return np.asarray(members @ rows / members.sum(axis=1)[:, None])


def discriminant(rows: Array, sample: Sample, shrinkage: float) -> tuple[Array, Array]:
    """Linear discriminant weights and biases. What varies between recordings matters most: the rest averages out."""
    centres = group_means(rows, sample.genres)
    shares = np.bincount(sample.genres) / len(rows)
    row_scatter = rows.T @ rows / len(rows) - (centres.T * shares) @ centres
    recording_genres = sample.genres[np.unique(sample.recordings, return_index=True)[1]]
    offsets = group_means(rows, sample.recordings) - centres[recording_genres]
    scatter = offsets.T @ offsets / len(offsets) + _ROW_SCATTER * row_scatter
    # The fewer the clips, the less their scatter can be trusted.
    ridge = shrinkage * len(scatter) / sample.genre_sizes.sum() * np.trace(scatter) / len(scatter) + 1e-6
    weights = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), centres.T)
    return weights, -0.5 * np.vecdot(centres, weights.T)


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
        steps = max(_FEWEST_STEPS, round(self.epochs * len(rows) / 256))
        (first, second), (first_bias, second_bias) = fit_network(
            rows, sample.genres, hidden=self.hidden, steps=steps, dropout=self.dropout, smoothing=0.1, seed=seed
        )
        linear, linear_bias = discriminant(rows, sample, self.shrinkage)
        centring = np.eye(sample.genre_count) - 1 / sample.genre_count
        some = rows[:: max(1, len(rows) // 10_000)]
        network_mix = (
            centring * (1 - self.linear_share) / _spread(np.maximum(some @ first + first_bias, 0) @ second @ centring)
        )
        linear_mix = centring * self.linear_share / _spread(some @ linear @ centring)
        # The discriminant passes through the hidden layer as max(x, 0) - max(-x, 0).
        weights = np.hstack((first, linear, -linear)), np.vstack((second @ network_mix, linear_mix, -linear_mix))
        biases = np.concatenate((first_bias, linear_bias, -linear_bias)), second_bias @ network_mix
        return Projection(
            scaling.mean, scaling.scale, [w.astype(np.float32) for w in weights], [b.astype(np.float32) for b in biases]
        )


def _spread(logits: Array) -> float:
    return float(np.sqrt(logits.var(axis=0).mean())) + 1e-9
