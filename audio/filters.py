"""Filters that the demo's synthesiser and training's augmentation share."""

import numpy as np

from ..common.units import RATE, Array


def band_limit(sound: Array, low: float, high: float) -> Array:
    """A zero-phase Butterworth band-pass from `low` to `high` Hz, applied to the spectrum of the whole sound."""
    hertz = np.fft.rfftfreq(len(sound), 1 / RATE) + 1
    return np.fft.irfft(np.fft.rfft(sound) / np.sqrt((1 + (low / hertz) ** 4) * (1 + (hertz / high) ** 6)), len(sound))
