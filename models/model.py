"""A trained model: the stages from hops to genre probabilities."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..features.batch import Batch
from ..features.front_ends import FrontEnd
from ..features.musicnn.front_end import TAGS, Musicnn, strongest_tags
from ..units import HOP, Array
from .calibration import Calibration
from .detector import Detector
from .familiarity import Familiarity
from .projection import Projection
from .quantisers import Quantiser
from .scorers import Scorer

QUIETEST_DB = -120.0


class Description(NamedTuple):
    """What is known of some hops before any genre model sees them. Each array starts with (streams, hops)."""

    level_db: Array
    sounds: Array
    profiles: Array
    rows: Array


def describe(front_end: FrontEnd, detector: Detector, batch: Batch) -> Description:
    power = np.maximum(np.vecdot(batch.audio, batch.audio) / HOP, 10 ** (QUIETEST_DB / 10))
    return Description(10 * np.log10(power), *detector.detect(batch), front_end.process(batch))


class Assessment(NamedTuple):
    """Both are (windows, genres). A margin is positive where the window is familiar as that genre."""

    probabilities: Array
    margins: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Holds no stream's state, so any number of streams and threads can share one."""

    name: str
    labels: list[str]
    front_end: FrontEnd
    detector: Detector
    projection: Projection
    quantiser: Quantiser
    scorer: Scorer
    calibration: Calibration
    familiarity: Familiarity
    recipe: dict[str, Any] = field(default_factory=dict)
    trained_on: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)

    def vectors(self, rows: Array, profiles: Array) -> Array:
        """One additive vector a hop: the counts of its (rows a hop, width) rows, its profile, and its tags if any."""
        tags = [self.front_end.tags(rows)] if isinstance(self.front_end, Musicnn) else []
        return np.concatenate((self.quantiser.count(self.projection.apply(rows)), profiles, *tags), axis=-1)

    def split(self, vectors: Array) -> tuple[Array, Array, Array]:
        """The counts, profiles and tags of vectors, or of their sums."""
        tags = vectors.shape[-1] - len(TAGS) * isinstance(self.front_end, Musicnn)
        profiles = tags - self.familiarity.directions.shape[1]
        return vectors[..., :profiles], vectors[..., profiles:tags], vectors[..., tags:]

    def tags(self, window_sum: Array, hops: int) -> dict[str, float]:
        return strongest_tags(self.split(window_sum)[2] / hops) if isinstance(self.front_end, Musicnn) else {}

    def assess(self, sums: Array, hops: Array) -> Assessment:
        """Score windows by each one's sum of vectors and its count of hops."""
        counts, profiles, _ = self.split(np.divide(sums, hops[:, None], dtype=np.float32))
        probabilities = self.calibration.probabilities(self.scorer.score(counts), hops)
        return Assessment(probabilities, self.familiarity.margins(profiles, hops))
