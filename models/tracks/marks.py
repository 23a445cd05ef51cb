"""Moments in a stream, each with the running totals up to it. What lies between two of them is a subtraction."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ...common.units import HOP_SECONDS, Array
from ...protocol import State
from ..gate import GateDecision
from ..summary import Tally


class Cue(NamedTuple):
    """What a stream's owner knows of a hop: the position and Unix time of its end, and the station's title."""

    position: float
    time: float | None = None
    title: str | None = None


class Mark(NamedTuple):
    """The end of hop number `hop`. `sum` is float64, so that months of vectors still subtract exactly enough."""

    hop: int = 0
    cue: Cue = Cue(0.0)
    sum: Array = np.zeros(1)
    admitted: int = 0
    clear: int = 0
    music: int = 0

    def advanced(self, decision: GateDecision, vector: Array, cue: Cue) -> "Mark":
        hop, _, total, admitted, clear, music = self
        if decision.admitted:
            return Mark(hop + 1, cue, total + vector, admitted + 1, clear + decision.clear, music + 1)
        return Mark(hop + 1, cue, total, admitted, clear, music + (decision.state == "music"))

    def just_before(self, cue: Cue) -> "Mark":
        """This mark, placed at the start of the next hop. Audio may have been lost in between."""
        return self._replace(cue=Cue(cue.position - HOP_SECONDS, cue.time and cue.time - HOP_SECONDS))

    def tally_since(self, earlier: "Mark") -> Tally:
        states: Counter[State] = Counter({"music": self.hop - earlier.hop})
        return Tally(states, self.admitted - earlier.admitted, self.clear - earlier.clear, self.sum - earlier.sum)
