"""A network with one hidden layer. It is written here because scikit-learn's has no dropout, which small data needs."""

import numpy as np

from ...models.calibration import softmax
from ...units import Array

_BATCH = 256
_RATE = 2e-3
_WARM_UP_STEPS = 50
_DECAY = 0.05
_HIDDEN_DROPOUT = 0.3
_MASKS = 4096


def fit_network(
    rows: Array, classes: Array, *, hidden: int, steps: int, dropout: float, smoothing: float, seed: int
) -> tuple[list[Array], list[Array]]:
    """The weights and biases of both layers, by AdamW on cross-entropy. `rows` should be standardised."""
    random = np.random.default_rng(seed)
    width, count = rows.shape[1], int(classes.max()) + 1
    shapes = ((width, hidden), width**-0.5), ((hidden, count), 0.1 * hidden**-0.5), (hidden, 0), (count, 0)
    parameters = [random.normal(0, spread, shape).astype(np.float32) for shape, spread in shapes]
    first, second, first_bias, second_bias = parameters
    momenta = [np.zeros_like(parameter) for parameter in parameters]
    energies = [np.zeros_like(parameter) for parameter in parameters]
    targets = (np.eye(count) * (1 - smoothing) + smoothing / count).astype(np.float32)
    # Drawing fresh masks would cost more than the products, so each step takes a slice of these.
    input_masks, hidden_masks = (
        ((random.random((_MASKS + _BATCH, size)) > share) / (1 - share)).astype(np.float32)
        for size, share in ((width, dropout), (hidden, _HIDDEN_DROPOUT))
    )
    for step in range(1, steps + 1):
        chosen = random.integers(len(rows), size=_BATCH)
        inputs = rows[chosen] * input_masks[random.integers(_MASKS) :][:_BATCH]
        activity = inputs @ first + first_bias
        open_units = hidden_masks[random.integers(_MASKS) :][:_BATCH] * (activity > 0)
        activity *= open_units
        error = (softmax(activity @ second + second_bias) - targets[classes[chosen]]) / _BATCH
        hidden_error = error @ second.T * open_units
        gradients = inputs.T @ hidden_error, activity.T @ error, hidden_error.sum(axis=0), error.sum(axis=0)
        rate = _RATE * min(step / _WARM_UP_STEPS, 1 - step / steps)
        for parameter, gradient, momentum, energy in zip(parameters, gradients, momenta, energies, strict=True):
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient * gradient - energy)
            parameter *= 1 - rate * _DECAY
            parameter -= rate * momentum / (np.sqrt(energy) + 1e-8)
    return [first, second], [first_bias, second_bias]
