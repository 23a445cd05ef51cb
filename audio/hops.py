"""Blocks of any length, rate and sample type to whole hops."""

import numpy as np
import soxr

from ..common.blocks import whole_hops
from ..common.units import HOP, RATE, Array
from ..errors import AudioError
from .downmix import Channels, Downmixer

LOWEST_RATE = 1_000
HIGHEST_RATE = 768_000
# Float files at integer scale pass; beyond this, squares overflow float32.
_LOUDEST = 65_536.0
_OFFSET_SHARE = 0.002
_ONES = np.ones(HOP, np.float32)
_NOTHING = np.zeros(0, np.float32)


class HopCutter:
    """One stream's downmixer, resampler and unfinished hop."""

    def __init__(self) -> None:
        self.samples = 0
        self.invalid_samples = 0
        self._downmixer = Downmixer()
        self._rate: float = RATE
        self._resampler: soxr.ResampleStream | None = None
        self._longest_delay = 0.0
        self._pending = _NOTHING

    def feed(self, block: Channels, rate: float) -> Array:
        """Returns the (hops, HOP) that the block completes. NaN counts as zero."""
        flushed = self._change_rate(rate) if rate != self._rate else _NOTHING
        with np.errstate(all="ignore"):
            mono = self._downmixer.mix([self._to_float(channel) for channel in block])
        return self._cut(flushed, self._resampler.resample_chunk(mono) if self._resampler else mono)

    def finish(self) -> Array:
        """The hops still in the resampler. A last part shorter than a hop is left out."""
        return self._cut(self._change_rate(RATE))

    def samples_wanted(self, hops: int, rate: float) -> int:
        """How many input samples will complete `hops` more hops.

        soxr hands over its output in bursts, so this allows for the most that it has been seen to hold back.
        """
        delay = self._resampler.delay() if self._resampler else 0
        self._longest_delay = max(self._longest_delay, delay)
        return int((hops * HOP - len(self._pending) + self._longest_delay - delay) * rate / RATE)

    def _change_rate(self, rate: float) -> Array:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise AudioError(f"the sample rate must be between {LOWEST_RATE} and {HIGHEST_RATE} Hz, not {rate!r}")
        flushed: Array = self._resampler.resample_chunk(_NOTHING, last=True) if self._resampler else _NOTHING
        self._resampler = soxr.ResampleStream(rate, RATE, 1) if rate != RATE else None
        self._rate, self._longest_delay = rate, 0
        return flushed

    def _to_float(self, samples: Array) -> Array:
        self.samples += len(samples)
        if samples.dtype.kind in "iu":
            half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
            scaled: Array = np.multiply(samples, 1 / half_range, dtype=np.float32)
            return scaled - 1 if samples.dtype.kind == "u" else scaled
        plainly_valid = float(samples @ samples) <= _LOUDEST**2
        if not plainly_valid:
            valid = np.abs(samples) <= np.float32(_LOUDEST)
            self.invalid_samples += len(samples) - int(valid.sum())
            samples = np.where(valid, samples, 0)
        return samples.astype(np.float32, copy=False)

    def _cut(self, *parts: Array) -> Array:
        samples = np.concatenate((self._pending, *parts))
        hops = whole_hops(samples)
        self._pending = samples[hops.size :].copy()
        return _without_offset(hops)


def _without_offset(hops: Array) -> Array:
    """Take a cheap converter's constant offset out of each hop. Music's own small mean is left, or hops would click."""
    sums, energies = (hops @ _ONES).tolist(), np.vecdot(hops, hops).tolist()
    for index, (total, energy) in enumerate(zip(sums, energies, strict=True)):
        if total * total > _OFFSET_SHARE * HOP * energy:
            hops[index] -= total / HOP
    return hops
