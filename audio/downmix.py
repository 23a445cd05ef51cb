"""Many channels to one."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ..common.units import Array

Channels: TypeAlias = Array | Sequence[Array]
"""A (channels, samples) array, or an array for each channel."""

_FIRST_SPAN = 256
_LONGEST_SPAN = 16_384
_MEMORY = 0.8
_OPPOSED = -0.3


class Downmixer:
    """Averages channels, and turns over the second if it is wired in anti-phase to the first.

    Polarity is decided from past samples only, at fixed sample counts, so the split into blocks does not matter.
    """

    def __init__(self) -> None:
        self._inverted = False
        self._span = self._remaining = _FIRST_SPAN
        self._product = self._energy = 0.0

    def mix(self, channels: Channels) -> Array:
        """Takes float32, and gives (samples,)."""
        if len(channels) == 1:
            return np.ascontiguousarray(channels[0])
        mono = np.empty(len(channels[0]), np.float32)
        start = 0
        while start < len(mono):
            stop = min(start + self._remaining, len(mono))
            left, right = channels[0][start:stop], channels[1][start:stop]
            (np.subtract if self._inverted else np.add)(left, right, out=mono[start:stop])
            self._product += float(left @ right)
            self._energy += float(left @ left) + float(right @ right)
            self._remaining -= stop - start
            if not self._remaining:
                self._decide()
            start = stop
        for other in channels[2:]:
            mono += other
        mono *= 1 / len(channels)
        return mono

    def _decide(self) -> None:
        agreement = -2 * self._product if self._inverted else 2 * self._product
        if agreement < _OPPOSED * self._energy:
            self._inverted = not self._inverted
        self._product *= _MEMORY
        self._energy *= _MEMORY
        self._span = self._remaining = min(2 * self._span, _LONGEST_SPAN)
