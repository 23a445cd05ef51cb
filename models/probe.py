"""A fixed test signal. A model keeps what its features were for it, so that a change to their code cannot go unseen."""

from collections.abc import Mapping

import numpy as np

from ..common.units import HOP, RATE, Array
from ..features.batch import Batch
from ..features.front_ends import FrontEnd
from .detector import Detector
from .model import describe

# Longer than any stage remembers.
_HOPS = 14
# Processors and libraries round differently, by up to about a tenth of this.
_TOLERANCE = 2e-3


def probe_signal() -> Array:
    """(hops, HOP): a changing chord, a sweep and drum-like bursts, growing louder.

    It is part of the model format. Its noise is a hash of the sample's number, which no library release can change.
    """
    numbers = np.arange(_HOPS * HOP, dtype=np.uint32)
    hashed = numbers * np.uint32(2654435761)
    hashed = (hashed ^ (hashed >> 15)) * np.uint32(2246822519)
    noise = (hashed >> 8) / 2.0**23 - 1
    times = numbers / RATE
    root = 110 * 2 ** (times // 0.75 * 5 % 12 / 12)
    chord = sum(np.sin(2 * np.pi * ratio * root * times) / ratio for ratio in (1, 2.52, 3))
    sweep = np.sin(2 * np.pi * (200 + 500 * times) * times)
    sound = 0.3 * chord + 0.1 * sweep + noise * (0.02 + np.exp(numbers % 6600 / -500))
    return np.asarray(sound * (0.05 + 0.04 * times), np.float32).reshape(_HOPS, HOP)


def describe_probe(front_end: FrontEnd, detector: Detector) -> dict[str, Array]:
    """Every output for the signal, as (hops, ...)."""
    with np.errstate(all="ignore"):
        outputs = describe(front_end, detector, Batch(probe_signal()[None], [{}]))
    return {name: values[0] for name, values in outputs.items()}


def expectations(outputs: Mapping[str, Array]) -> dict[str, Array]:
    """What a model keeps of `describe_probe`'s outputs: of several rows a hop, the last is enough."""
    return {**outputs, "rows": outputs["rows"][:, -1]}


def differences(expected: Mapping[str, Array], outputs: Mapping[str, Array]) -> list[str]:
    """The names of the outputs that are not as expected."""
    actual = expectations(outputs)
    return [
        name
        for name, values in expected.items()
        if actual[name].shape != values.shape or not np.allclose(actual[name], values, _TOLERANCE, _TOLERANCE)
    ]
