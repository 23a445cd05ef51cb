"""The scorer of the bundled models: a small network plus a linear discriminant, on a window's mean vector."""

from typing import Literal

import numpy as np
from pydantic import Field

from ...models.projection import Projection
from ...models.scorers import Network
from ..settings import Settings
from .discriminant import blend, discriminant
from .documents import Documents
from .network import BATCH, Regularisation, fit_network
from .projections import standardiser

_FEWEST_STEPS, _MOST_STEPS = 200, 4000
# Beside a clip's weight of 1: that of its augmented copies together, and of a short window.
_COPIES_WEIGHT = 1.6
_SHORT_WEIGHT = 0.4
# The share of the target that goes to a clip's second genre.
_ALSO_SHARE = 0.3


class NetworkScorer(Settings):
    """`balance` of 1 gives every genre the same weight; 0 weighs each by its number of clips."""

    kind: Literal["network"]
    hidden: int = Field(384, ge=4, le=4096)
    epochs: float = Field(20, gt=0, le=1000)
    dropout: float = Field(0.45, ge=0, le=0.9)
    mixup: float = Field(0.5, ge=0, le=0.5)
    shrinkage: float = Field(0.06, ge=0, le=1000)
    linear_share: float = Field(0.35, ge=0, le=1)
    balance: float = Field(1.0, ge=0, le=1)

    def fit(self, documents: Documents, seed: int) -> Network:
        means = documents.means.toarray()
        scaling = standardiser(means)
        means = scaling.apply(means)
        one_hot = np.eye(documents.genres.max() + 1)
        targets = (1 - _ALSO_SHARE) * one_hot[documents.genres] + _ALSO_SHARE * one_hot[documents.also]
        weights = documents.weights(_COPIES_WEIGHT)
        weights /= (weights @ targets)[documents.genres] ** self.balance

        network = fit_network(
            np.concatenate((means, scaling.apply(documents.short_means.toarray()))),
            np.concatenate((targets, targets)),
            hidden=[self.hidden],
            steps=int(np.clip(self.epochs * len(means) / BATCH, _FEWEST_STEPS, _MOST_STEPS)),
            regularisation=Regularisation(self.dropout, weight_decay=0.3, label_smoothing=0.05, mixup=self.mixup),
            seed=seed,
            row_weights=np.concatenate((weights, _SHORT_WEIGHT * weights)),
        )
        weights /= weights.sum()
        shares = weights @ targets
        centres = (targets.T * weights) @ means / shares[:, None]
        scatter = (means.T * weights) @ means - (centres.T * shares) @ centres
        linear, biases = discriminant(centres, scatter, self.shrinkage, len(np.unique(documents.clips)))
        layers = blend(network, (linear, biases + np.log(shares)), self.linear_share, means)
        return Network(Projection(scaling.mean, scaling.scale, *layers))
