"""The streaming front end: each frame's convolutions are computed once, and pooled over the last three seconds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Literal

import numpy as np

from ...common.units import HOP, RATE, Array
from ..banded import BandedMatrix
from ..batch import Batch
from ..frames import magnitudes, raw_frames, sliding
from ..front_end import FrontEndBase
from ..rows import mean_over_frames
from ..texture import Texture
from .network import BLOCK, MELS, network

# In the order of the network's outputs.
TAGS = (
    "rock", "pop", "alternative", "indie", "electronic", "female vocalists", "dance", "00s", "alternative rock",
    "jazz", "beautiful", "metal", "chillout", "male vocalists", "classic rock", "soul", "indie rock", "mellow",
    "electronica", "80s", "folk", "90s", "chill", "instrumental", "punk", "oldies", "blues", "hard rock", "ambient",
    "acoustic", "experimental", "female vocalist", "guitar", "hip-hop", "70s", "party", "country", "easy listening",
    "sexy", "catchy", "funk", "electro", "heavy metal", "progressive rock", "60s", "rnb", "indie pop", "sad", "house",
    "happy",
)  # fmt: skip

_SIZE = 512
# The network was trained at a step of 256, which does not divide a hop.
_STEP = HOP // BLOCK
_POOLED_HOPS = 6
_LEVEL_HOPS = 12
_STEADY_POWER = 0.15**2
_QUIETEST_POWER = 1e-10


@cache
def _matrices() -> tuple[Array, BandedMatrix]:
    """A periodic Hann taper, and Slaney's mel filters: linear below 1 kHz, and of equal area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, MELS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_SIZE, 1 / RATE)[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.maximum(0, np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)))
    filters = (triangles * 2 / (high - low) * _SIZE**2).astype(np.float32)
    return np.hanning(_SIZE + 1)[:-1].astype(np.float32), BandedMatrix(filters, width=16)


def log_mel(frames: Array, power_gain: Array | float = 1.0) -> Array:
    window, filters = _matrices()
    spectrum = magnitudes(frames * window)
    mels = filters.apply(np.square(spectrum, out=spectrum))
    mels *= 10_000 * power_gain
    mels += 1
    np.log(mels, out=mels)  # several times faster than log10
    mels *= 1 / math.log(10)
    return mels


def steady_gain(batch: Batch) -> Array:
    """(streams, hops): the gain in power that brings the last few seconds to the level of a mastered record."""
    power = np.vecdot(batch.audio, batch.audio) / HOP + _QUIETEST_POWER
    recent = sliding(batch.with_past("power", power, _LEVEL_HOPS - 1), _LEVEL_HOPS)
    # Each hop counts by its own power, so that a pause does not make what follows it too loud.
    return np.asarray(_STEADY_POWER * recent.sum(axis=-1) / np.vecdot(recent, recent))


def pooled_channels(batch: Batch) -> Array:
    def with_past(layer: str, values: Array, before: int, after: int) -> Array:
        return batch.with_past(("musicnn", layer), values, before + after, cycle=BLOCK)

    frames = batch.by_hop(raw_frames(batch, _SIZE, _STEP))
    spectra = log_mel(frames, steady_gain(batch)[..., None, None]).reshape(batch.streams, -1, MELS)
    channels = batch.by_hop(network().channels(spectra, with_past))
    by_hop = np.stack((channels.max(axis=2), mean_over_frames(channels)), axis=2)
    recent = sliding(batch.with_past("musicnn pool", by_hop, _POOLED_HOPS - 1), _POOLED_HOPS)
    pooled = np.stack((recent[:, :, :, 0].max(axis=2), recent[:, :, :, 1].mean(axis=2)), axis=-1)
    return pooled.reshape(batch.streams, batch.hops, 1, -1)


def penultimate_layer(batch: Batch) -> Array:
    return network().embed(batch.shared(pooled_channels))


@dataclass(frozen=True, kw_only=True)
class Musicnn(FrontEndBase):
    """The maximum and mean of the network's live channels; if asked, the texture row and its penultimate layer too."""

    kind: Literal["musicnn"] = "musicnn"
    texture: bool = True
    embedding: bool = False
    side_outputs: ClassVar[Mapping[str, tuple[str, ...]]] = {"tags": TAGS}
    needs_weights: ClassVar[bool] = True

    def process(self, batch: Batch) -> Array:
        parts = [batch.shared(pooled_channels)]
        if self.texture:
            parts.append(Texture().process(batch))
        if self.embedding:
            parts.append(batch.shared(penultimate_layer))
        return np.concatenate(parts, axis=-1)

    def outputs(self, batch: Batch) -> dict[str, Array]:
        return super().outputs(batch) | {"tags": network().tags(batch.shared(penultimate_layer))[:, :, 0]}
