"""Small feed-forward networks. They are written here because scikit-learn's have no dropout, which small data needs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...common.units import Array
from ...models.calibration import softmax

BATCH = 256
_LEARNING_RATE = 2e-3
_WARM_UP_STEPS = 50
_MASKS = 4096


class Layers(NamedTuple):
    weights: list[Array]
    biases: list[Array]


class Regularisation(NamedTuple):
    """`mixup` is the largest share of another example that is blended into each (Zhang et al., 2018)."""

    input_dropout: float
    hidden_dropout: float = 0.3
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    mixup: float = 0.0


def fit_network(
    rows: Array,
    targets: Array,
    *,
    hidden: Sequence[int],
    steps: int,
    regularisation: Regularisation,
    seed: int,
    row_weights: Array | None = None,
) -> Layers:
    """Rectified layers, by AdamW on cross-entropy. `rows` are standardised, and `targets` is (rows, classes)."""
    random = np.random.default_rng(seed)
    sizes = [rows.shape[1], *hidden, targets.shape[1]]
    weights = [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in pairwise(sizes)]
    weights[-1] *= 0.1
    layers = Layers(weights, [np.zeros(size, np.float32) for size in sizes[1:]])
    optimiser = AdamW([*layers.weights, *layers.biases], regularisation.weight_decay)
    smoothing = regularisation.label_smoothing
    targets = (targets * (1 - smoothing) + smoothing / sizes[-1]).astype(np.float32)
    # Drawing fresh masks would cost more than the products, so each step takes a slice of these.
    dropouts = [regularisation.input_dropout, regularisation.hidden_dropout, *[0.0] * (len(hidden) - 1)]
    masks = [
        ((random.random((_MASKS + BATCH, size)) >= share) / (1 - share)).astype(np.float32)
        for size, share in zip(sizes[:-1], dropouts, strict=True)
    ]
    chances = None if row_weights is None else row_weights / row_weights.sum()
    for step, chosen in enumerate(random.choice(len(rows), (steps, BATCH), p=chances), start=1):
        inputs, wanted = rows[chosen], targets[chosen]
        if regularisation.mixup:
            blend = random.random((BATCH, 1), np.float32) * regularisation.mixup
            inputs, wanted = (part + blend * (np.roll(part, 1, axis=0) - part) for part in (inputs, wanted))
        kept = [mask[random.integers(_MASKS) :][:BATCH] for mask in masks]
        rate = _LEARNING_RATE * min(step / _WARM_UP_STEPS, 1 - step / steps)
        optimiser.step(_gradients(layers, inputs, wanted, kept), rate)
    return layers


def _gradients(layers: Layers, inputs: Array, targets: Array, masks: list[Array]) -> list[Array]:
    """Backpropagation: the weights' gradients, then the biases'."""
    activations, slopes = [inputs * masks[0]], []
    for weight, bias, mask in zip(layers.weights, layers.biases, masks[1:], strict=False):
        sums = activations[-1] @ weight + bias
        slopes.append(mask * (sums > 0))
        activations.append(sums * slopes[-1])
    errors = [(softmax(activations[-1] @ layers.weights[-1] + layers.biases[-1]) - targets) / len(targets)]
    for weight, slope in zip(layers.weights[:0:-1], slopes[::-1], strict=True):
        errors.insert(0, errors[0] @ weight.T * slope)
    of_weights = [activation.T @ error for activation, error in zip(activations, errors, strict=True)]
    return [*of_weights, *(error.sum(axis=0) for error in errors)]


class AdamW:
    """Updates `parameters` in place (Loshchilov and Hutter, 2019)."""

    def __init__(self, parameters: list[Array], weight_decay: float) -> None:
        self._weight_decay = weight_decay
        self._state = [(parameter, np.zeros_like(parameter), np.zeros_like(parameter)) for parameter in parameters]

    def step(self, gradients: list[Array], rate: float) -> None:
        for (parameter, momentum, mean_square), gradient in zip(self._state, gradients, strict=True):
            momentum += 0.1 * (gradient - momentum)
            mean_square += 0.01 * (gradient * gradient - mean_square)
            parameter *= 1 - rate * self._weight_decay
            parameter -= rate * momentum / (np.sqrt(mean_square) + 1e-8)
