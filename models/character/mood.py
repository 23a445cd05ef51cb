"""Energy and valence, the two axes of Russell's circumplex of emotion, as linear functions of a hop's features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...common.units import Array
from ...features.batch import Batch
from ...features.frames import matmul
from ...features.musicnn.front_end import penultimate_layer, pooled_channels
from ...features.texture import Texture
from ..artifact import read_plain
from ..packing import unpack

REGRESSIONS_FILE = Path(__file__).with_name("mood.joblib")
AXES = ("energy", "valence")
# One odd hop, such as the first after a rest, must not swamp the others.
_MOST_DEVIATIONS = 5.0
# Single hops are noisy, so a window starts with this much of middling music.
_NEUTRAL_HOPS = 2
_SMOOTHING = 0.25
SETTLING_HOPS = 7
"""For this long after music begins, its features still hold the silence or talk before it."""


def mood_features(batch: Batch, *, with_musicnn: bool) -> list[Array]:
    """Each is (streams, hops, 1, width). Side by side, they are the rows of the recipe musicnn, or of light."""
    texture = Texture().process(batch)
    return [batch.shared(pooled_channels), texture, batch.shared(penultimate_layer)] if with_musicnn else [texture]


@dataclass(frozen=True, eq=False)
class MoodRegression:
    """`weights` has a (width, axes) matrix for each of the `mood_features`."""

    weights: list[Array]
    bias: Array

    def scores(self, features: Sequence[Array]) -> Array:
        """(streams, hops, axes), in standard deviations of music at large. Zero divides the labelled halves."""
        scores = sum(map(matmul, features, self.weights), self.bias)[:, :, 0]
        return np.asarray(scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))


@cache
def _regressions() -> dict[str, MoodRegression]:
    return {name: MoodRegression(**fields) for name, fields in unpack(read_plain(REGRESSIONS_FILE)).items()}


def mood_scores(batch: Batch, *, with_musicnn: bool) -> Array:
    regression = _regressions()["musicnn" if with_musicnn else "texture"]
    return regression.scores(mood_features(batch, with_musicnn=with_musicnn))


def mood_part(scores: Array, music_hops: Array) -> Array:
    """The end of each hop's vector: its scores and a count of 1, or zeros until its run of `music_hops` has settled."""
    counts = (music_hops > SETTLING_HOPS)[..., None]
    return np.concatenate((scores * counts, counts), axis=-1, dtype=np.float32)


def mood(vector_sum: Array) -> tuple[float, float] | None:
    """Energy and valence from 0 to 1, for a sum of vectors that end with their `mood_part`.

    The normal distribution function spreads music evenly over that range.
    """
    energy, valence, hops = vector_sum[-len(AXES) - 1 :].tolist()
    if not hops:
        return None
    scale = (hops + _NEUTRAL_HOPS) * math.sqrt(2)
    return (1 + math.erf(energy / scale)) / 2, (1 + math.erf(valence / scale)) / 2


class MoodGlide:
    """The window starts afresh at a boundary, and lights that follow its mood should not jump."""

    def __init__(self) -> None:
        self.energy: float | None = None
        self.valence: float | None = None

    def step(self, energy: float, valence: float) -> None:
        if self.energy is not None and self.valence is not None:
            energy = self.energy + _SMOOTHING * (energy - self.energy)
            valence = self.valence + _SMOOTHING * (valence - self.valence)
        self.energy, self.valence = energy, valence
