"""The part that every model has in common: it tells music from speech and noise."""

from dataclasses import dataclass

from ..features.batch import Batch
from ..features.texture import Texture
from ..units import Array
from .calibration import softmax
from .projection import Projection

SOUNDS = ("music", "speech", "noise")


@dataclass(frozen=True, eq=False)
class Detector:
    """`network` gives a logit for each of SOUNDS. `background` says how a row differs from music at large."""

    front_end: Texture
    network: Projection
    background: Projection

    def detect(self, batch: Batch) -> tuple[Array, Array]:
        """(streams, hops, SOUNDS) probabilities, and each hop's profile."""
        rows = self.front_end.process(batch)[:, :, 0]
        return softmax(self.network.apply(rows)), self.background.apply(rows)
