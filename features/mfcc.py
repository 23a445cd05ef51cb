"""Mel-frequency cepstral coefficients by HTK's conventions."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from ..common.units import RATE, Array
from ..errors import require_range
from .batch import Batch
from .frames import fft_size, matmul, power_spectrum, raw_frames
from .framewise import Framewise

# HTK works on int16 samples, and its floor of 1.0 is at that scale.
_INT16_POWER = 32768.0**2


def _mel(hz: Array | float) -> Array:
    return np.asarray(1127 * np.log1p(np.divide(hz, 700)))


@cache
def mel_filters(size: int, bands: int, low_hz: float, high_hz: float) -> Array:
    """(bins, bands) triangles, linear in mel and not normalised by area."""
    bins = np.arange(size // 2 + 1)
    edges = np.linspace(_mel(low_hz), _mel(high_hz), bands + 2)
    distance = np.abs(_mel(bins * RATE / size)[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    first, last = max(1, int(low_hz * size / RATE + 1.5)), min(size // 2, int(high_hz * size / RATE + 0.5)) - 1
    used = (first <= bins) & (bins <= last)
    return np.asarray(np.maximum(1 - distance, 0) * used[:, None], np.float32)


@cache
def cosine_basis(bands: int, orders: tuple[int, ...], lifter: int = 0) -> Array:
    """(bands, orders) DCT-II with the lifter folded in."""
    order = np.array(orders)
    basis = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, order))
    if lifter:
        basis *= 1 + lifter / 2 * np.sin(np.pi * order / lifter)
    return np.asarray(basis, np.float32)


@dataclass(frozen=True, kw_only=True)
class Mfcc(Framewise):
    """Coefficients 1 to `coefficients`, then C0 or log energy if `energy` asks. The defaults are Zeng et al.'s."""

    kind: Literal["mfcc"] = "mfcc"
    coefficients: int = 19
    bands: int = 26
    low_hz: float = 0.0
    high_hz: float = 7600.0
    lifter: int = 0
    energy: Literal["none", "c0", "log"] = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("bands", self.bands, 2, 128)
        require_range("coefficients", self.coefficients, 1, self.bands - 1)
        require_range("high_hz", self.high_hz, 200, RATE / 2)
        require_range("low_hz", self.low_hz, 0, self.high_hz - 100)
        require_range("lifter", self.lifter, 0, 200)

    def describe_frames(self, batch: Batch) -> Array:
        size = fft_size(self.length)
        power = batch.shared(power_spectrum, self.length, self.step, self.preemphasis)
        bands = matmul(power, mel_filters(size, self.bands, self.low_hz, self.high_hz))
        orders = (*range(1, self.coefficients + 1), *([0] if self.energy == "c0" else []))
        cepstra = matmul(_floored_log(bands, size * size), cosine_basis(self.bands, orders, self.lifter))
        if self.energy != "log":
            return cepstra
        frames = batch.shared(raw_frames, self.length, self.step)
        return np.concatenate((cepstra, _floored_log(np.vecdot(frames, frames), 1)[..., None]), axis=-1)


def _floored_log(power: Array, gain: float) -> Array:
    power *= gain * _INT16_POWER
    np.maximum(power, 1, out=power)
    np.log(power, out=power)
    return power
