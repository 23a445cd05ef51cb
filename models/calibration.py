"""Raw scores to probabilities."""

from dataclasses import dataclass

import numpy as np

from ..common.units import Array


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Calibration:
    """Temperature scaling that depends on how much was heard: `inverse_temperature[i]` suits `hops[i]` hops."""

    hops: Array
    inverse_temperature: Array

    def probabilities(self, raw: Array, hops: Array) -> Array:
        """(windows, genres) `raw` scores of windows that hold (windows,) `hops`. The order of genres is kept."""
        return softmax(raw * np.interp(hops, self.hops, self.inverse_temperature).astype(np.float32)[:, None])
