"""A trained model: the stages from hops to genre probabilities."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..features.batch import Batch
from ..features.front_ends import FrontEnd
from ..units import HOP, Array
from .calibration import Calibration
from .projection import Projection
from .quantisers import Quantiser
from .scorers import Scorer

QUIETEST_DB = -120.0


class Description(NamedTuple):
    """What is known of some hops before any genre model sees them. Each array starts with (streams, hops)."""

    level_db: Array
    rows: Array


def describe(front_end: FrontEnd, batch: Batch) -> Description:
    power = np.vecdot(batch.audio, batch.audio) / HOP
    return Description(10 * np.log10(np.maximum(power, 10 ** (QUIETEST_DB / 10))), front_end.process(batch))


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """Holds no stream's state, so any number of streams and threads can share one."""

    name: str
    labels: list[str]
    front_end: FrontEnd
    projection: Projection
    quantiser: Quantiser
    scorer: Scorer
    calibration: Calibration
    recipe: dict[str, Any] = field(default_factory=dict)
    trained_on: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)

    def vectors(self, rows: Array) -> Array:
        """(hops, rows a hop, width) to one additive vector a hop."""
        return self.quantiser.count(self.projection.apply(rows))

    def probabilities(self, sums: Array, hops: Array) -> Array:
        """(windows, genres), from each window's sum of vectors and its count of hops."""
        means = np.divide(sums, hops[:, None], dtype=np.float32)
        return self.calibration.probabilities(self.scorer.score(means), hops)
