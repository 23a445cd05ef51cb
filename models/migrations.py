"""Bringing the contents of older model files up to the current format."""

from typing import Any

import numpy as np

from .packing import pack, unpack
from .projection import Projection

_FORMAT_1_PARTS = {"NearestVote": "nearest-vote"}
_NEVER = -1000.0
# Keeps logits inside the range to which a projection clips its input.
_SQUEEZE = 64


def from_format_1(contents: dict[str, Any]) -> dict[str, Any]:
    """It named parts by their classes, had no probe, and its detector had neither context nor a class for masking."""
    parts = ("front_end", "detector", "projection", "quantiser", "scorer", "calibration", "familiarity")
    contents = contents | {name: _renamed(contents[name]) for name in parts}
    # Logits pass through the rectifier after the network as max(x, 0) - max(-x, 0).
    network = unpack(contents["detector"]["network"])
    for arrays in (network.weights, network.biases):
        arrays[-1] = np.concatenate((arrays[-1], -arrays[-1]), axis=-1) / _SQUEEZE
    to_logits = np.vstack((np.eye(3, 4), -np.eye(3, 4))).astype(np.float32) * _SQUEEZE
    masked = np.array([0, 0, 0, _NEVER], np.float32)
    context = Projection(np.zeros(6, np.float32), np.ones(6, np.float32), [to_logits], [masked])
    contents["detector"] |= pack({"network": network, "context": context})
    contents["detector"] |= {"spans": [1], "priors": [1.0, 1.0, 1.0], "least_clarity": 0.0}
    return contents


def _renamed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    name = _FORMAT_1_PARTS.get(value["part"], value["part"].lower())
    return {key: _renamed(item) for key, item in value.items()} | {"part": name}
