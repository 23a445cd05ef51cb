"""Linear discriminant analysis, and its sum with a network as one network."""

import numpy as np

from ...common.units import Array
from .network import Layers


def discriminant(centres: Array, scatter: Array, shrinkage: float, clips: int) -> tuple[Array, Array]:
    """Regularised (width, genres) weights, and biases, from (genres, width) `centres` and their shared `scatter`."""
    # The fewer the clips, the less their scatter can be trusted.
    ridge = shrinkage * np.trace(scatter) / clips + 1e-6
    weights = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), centres.T)
    return weights, -0.5 * np.vecdot(centres, weights.T)


def blend(network: Layers, linear: tuple[Array, Array], linear_share: float, rows: Array) -> Layers:
    """The sum of the logits of a network with one hidden layer and of a discriminant, each scaled by its spread."""
    (first, second), (first_bias, second_bias) = network
    weights, biases = linear
    centring = np.eye(len(biases)) - 1 / len(biases)
    some = rows[:: max(1, len(rows) // 10_000)]
    network_mix = centring * (1 - linear_share) / _spread(np.maximum(some @ first + first_bias, 0) @ second @ centring)
    linear_mix = centring * linear_share / _spread(some @ weights @ centring)
    # The discriminant passes through the hidden layer as max(x, 0) - max(-x, 0).
    joined = (
        (np.hstack((first, weights, -weights)), np.vstack((second @ network_mix, linear_mix, -linear_mix))),
        (np.concatenate((first_bias, biases, -biases)), second_bias @ network_mix),
    )
    return Layers(*([array.astype(np.float32) for array in arrays] for arrays in joined))


def _spread(logits: Array) -> float:
    return float(np.sqrt(logits.var(axis=0).mean())) + 1e-9
