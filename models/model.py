"""A trained model: the stages from hops to genre probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..common.units import HOP, Array
from ..features.batch import Batch
from ..features.front_ends import FrontEnd
from ..protocol import QUIETEST_DB
from .calibration import Calibration
from .detector import Detector
from .open_set import OpenSetRejector
from .projection import Projection
from .prototypes import Prototypes
from .quantisers import Quantiser
from .scorers import Scorer
from .tags import strongest_tags

_HOPS_TO_HALF_TRUST = 2


def describe(front_end: FrontEnd, detector: Detector, batch: Batch) -> dict[str, Array]:
    """What is known of some hops before any genre model sees them, by name. Each array starts with (streams, hops).

    These are `level_db`, the fields of the detector's `Detection`, and the front end's outputs.
    """
    power = np.maximum(np.vecdot(batch.audio, batch.audio) / HOP, 10 ** (QUIETEST_DB / 10))
    return {"level_db": 10 * np.log10(power), **detector.detect(batch)._asdict(), **front_end.outputs(batch)}


class Assessment(NamedTuple):
    """Both are (windows, genres). A margin is positive where open-set rejection accepts that genre."""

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
    open_set: OpenSetRejector
    prototypes: Prototypes | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    trained_on: dict[str, Any] = field(default_factory=dict)
    measured: dict[str, Any] = field(default_factory=dict)
    probe: dict[str, Array] = field(default_factory=dict)

    @cached_property
    def _layout(self) -> dict[str, slice]:
        """Where each named part lies in a vector."""
        sizes = {"counts": self.quantiser.size, "profiles": self.open_set.directions.shape[1]}
        sizes |= {name: len(columns) for name, columns in self.front_end.side_outputs.items()}
        ends = dict(zip(sizes, accumulate(sizes.values()), strict=True))
        return {name: slice(ends[name] - size, ends[name]) for name, size in sizes.items()}

    def vectors(self, hops: Mapping[str, Array] | Array) -> Array:
        """One additive vector for each hop, from `describe`'s outputs: a dict, or an array with those fields."""
        rows = hops["rows"]
        counts = self.quantiser.count(self.projection.apply(rows.reshape(-1, *rows.shape[-2:])))
        parts = (counts.reshape(*rows.shape[:-2], -1) if name == "counts" else hops[name] for name in self._layout)
        return np.concatenate(list(parts), axis=-1)

    def part(self, name: str, vectors: Array) -> Array:
        """The `counts`, the `profiles` or a side output of vectors, or of their sums."""
        return vectors[..., self._layout[name]]

    def tags(self, window_sum: Array, hops: int) -> dict[str, float]:
        names = self.front_end.side_outputs.get("tags")
        return strongest_tags(names, self.part("tags", window_sum) / hops) if names else {}

    def assess(self, sums: Array, hops: Array) -> Assessment:
        """Score windows by each one's sum of vectors and its count of hops."""
        means = np.divide(sums, hops[:, None], dtype=np.float32)
        probabilities = self.calibration.probabilities(self.scorer.score(self.part("counts", means)), hops)
        if (prototypes := self.prototypes) and len(prototypes.taught):
            trust = hops / (hops + _HOPS_TO_HALF_TRUST)
            probabilities = prototypes.revise(
                probabilities, self.part(prototypes.reads, means), trust, len(self.labels)
            )
        return Assessment(probabilities, self.open_set.margins(self.part("profiles", means), hops))
