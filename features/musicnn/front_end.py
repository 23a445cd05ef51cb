"""The streaming front end: each frame's convolutions are computed once, and pooled over the last three seconds."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from ...units import HOP, RATE, Array
from ..batch import Batch
from ..frames import magnitudes, raw_frames, sliding, times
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
_MOODS = {"chill", "mellow", "party", "happy", "sad"}
_STRONGEST, _STRONGEST_MOODS = 6, 2

_SIZE = 512
# The network was trained at a step of 256, which does not divide a hop.
_STEP = HOP // BLOCK
_POOLED_HOPS = 6
_LEVEL_HOPS = 12
_STEADY_POWER = 0.15**2
_QUIETEST_POWER = 1e-10


@cache
def _matrices() -> tuple[Array, Array]:
    """A periodic Hann taper, and Slaney's mel filters: linear below 1 kHz, and of equal area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, MELS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_SIZE, 1 / RATE)[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.maximum(0, np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)))
    return np.hanning(_SIZE + 1)[:-1].astype(np.float32), (triangles * 2 / (high - low) * _SIZE**2).astype(np.float32)


def log_mel(frames: Array, power_gain: Array | float = 1.0) -> Array:
    window, filters = _matrices()
    return np.asarray(np.log10(times(np.square(magnitudes(frames * window)), filters) * (10_000 * power_gain) + 1))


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


@dataclass(frozen=True, kw_only=True)
class Musicnn:
    """The maximum and mean of the network's live channels; with `texture`, followed by the default front end's row."""

    kind: Literal["musicnn"] = "musicnn"
    texture: bool = True

    def process(self, batch: Batch) -> Array:
        rows = pooled_channels(batch)
        return np.concatenate((rows, Texture().process(batch)), axis=-1) if self.texture else rows

    def tags(self, rows: Array) -> Array:
        """(hops, TAGS) probabilities from (hops, 1, width) rows."""
        return network().tags(rows[:, 0, : network().pooled_size])


def strongest_tags(probabilities: Array) -> dict[str, float]:
    """The strongest tags, strongest first. The network scores all moods low, so the two best are always among them."""
    ranked = sorted(zip(probabilities.tolist(), TAGS, strict=True), reverse=True)
    moods = [tag for _, tag in ranked if tag in _MOODS][:_STRONGEST_MOODS]
    return {tag: value for rank, (value, tag) in enumerate(ranked) if rank < _STRONGEST or tag in moods}
