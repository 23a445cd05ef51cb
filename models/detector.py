"""The part that every model has in common: it tells music from speech and noise, and whether it can be heard well."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..common.units import Array
from ..features.batch import Batch
from ..features.frames import sliding
from ..features.texture import Texture
from .calibration import softmax
from .projection import Projection

CLASSES = ("clear music", "speech", "noise", "masked music")


class Detection(NamedTuple):
    """Each starts with (streams, hops).

    `sounds` has the probabilities of music, speech and noise. `clarity` is the probability of music that no voice
    or crowd masks. `profiles` says how each hop differs from music at large.
    """

    sounds: Array
    clarity: Array
    profiles: Array


@dataclass(frozen=True, eq=False)
class Detector:
    """`network` embeds a hop. `context` gives a logit for each of CLASSES from the embedding's means over `spans` hops.

    `priors` weigh music, speech and noise. Music is clear from `least_clarity` on. `background` whitens a row into
    its profile.
    """

    front_end: Texture
    network: Projection
    spans: list[int]
    context: Projection
    priors: list[float]
    least_clarity: float
    background: Projection

    @cached_property
    def _to_sounds(self) -> Array:
        return np.diag(np.array(self.priors, np.float32))[[0, 1, 2, 0]]  # masked music is music

    def detect(self, batch: Batch) -> Detection:
        rows = self.front_end.process(batch)[:, :, 0]
        return Detection(*self.classify(batch, rows), self.background.apply(rows))

    def classify(self, batch: Batch, rows: Array) -> tuple[Array, Array]:
        """The sounds and clarity of (streams, hops, width) rows."""
        classes = softmax(self.context.apply(recent_means(batch, self.network.apply(rows), self.spans)))
        sounds = classes @ self._to_sounds
        return sounds / sounds.sum(axis=-1, keepdims=True), classes[..., 0]


def recent_means(batch: Batch, embeddings: Array, spans: list[int]) -> Array:
    """(streams, hops, spans x width): the rectified embeddings' mean over each span of hops up to this one."""
    longest = max(spans)
    averagers = np.array([(np.arange(longest) >= longest - span) / span for span in spans], np.float32)
    recent = sliding(batch.with_past("detector", np.maximum(embeddings, 0), longest - 1), longest)
    return np.asarray(averagers @ recent).reshape(*embeddings.shape[:2], -1)
