"""Choosing each track's excerpt. A track's ends are known only later, so some of its audio is held until then."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..common.units import HOP_SECONDS, Array
from ..models.gate import GateDecision
from ..models.tracks.marks import Cue

_EXCERPT_HOPS, _SHORTEST_HOPS = 40, 20
# The detector takes a moment to notice a voice, so the last hops before one are not trusted.
_DETECTOR_LAG_HOPS = 6
# Seconds from a track's ends: the least, and enough to be clear of a crossfade or a misplaced boundary.
_LEAST_INSET, _SAFE_INSET = 2.0, 10.0
_PAST_THE_INTRO_SECONDS = 40.0
# Most boundaries are known within this time. What is held reaches back by an excerpt more.
_UNSETTLED_SECONDS = 24.0
_HELD_SECONDS = _UNSETTLED_SECONDS + _EXCERPT_HOPS * HOP_SECONDS
_RELEASE_EVERY_SECONDS = 4.0


class _Hop(NamedTuple):
    cue: Cue
    samples: Array
    is_admitted: bool


class Excerpt(NamedTuple):
    """Hops of 16-bit samples, and the Unix time of their middle."""

    hops: list[Array]
    middle: float


class Excerpter:
    """Holds one stream's last 48 s of clear music, and the best 20 s of the track so far. Nothing else is stored."""

    def __init__(self) -> None:
        self._held: list[_Hop] = []
        self._position = self._released_at = 0.0

    def hear(self, audio: Array, decision: GateDecision, cue: Cue, *, after_gap: bool) -> None:
        self._position = cue.position
        if decision.state != "music" or not decision.clear:
            doubtful_from = cue.position - _DETECTOR_LAG_HOPS * HOP_SECONDS
            while self._held and self._held[-1].cue.position >= doubtful_from:
                self._held.pop()
        elif not after_gap:  # leaving that hop out keeps an excerpt from spanning the gap
            samples = np.rint(np.clip(audio, -1, 1) * 32767).astype(np.int16)
            self._held.append(_Hop(cue, samples, decision.admitted))

    def release(self, start: float | None) -> None:
        """Let go of what no excerpt can need. `start` is the position at which the present track began."""
        if self._position < self._released_at + _RELEASE_EVERY_SECONDS:
            return
        self._released_at = self._position
        best = [] if start is None else self._best(start, math.inf, until=self._position - _UNSETTLED_SECONDS)
        oldest = self._position - _HELD_SECONDS
        self._held = [hop for hop in best if hop.cue.position <= oldest] + [
            hop for hop in self._held if hop.cue.position > oldest
        ]

    def excerpt(self, start: float, end: float) -> Excerpt | None:
        """Of the track between two positions. None if it never had 10 s of clear music in a row."""
        if not (best := self._best(start, end, until=end - _LEAST_INSET)):
            return None
        middle = best[len(best) // 2].cue.time
        assert middle is not None
        return Excerpt([hop.samples for hop in best], middle)

    def _best(self, start: float, end: float, *, until: float) -> list[_Hop]:
        aim = min(start + _PAST_THE_INTRO_SECONDS, (start + end) / 2)

        def merit(hops: list[_Hop]) -> tuple[float, ...]:
            first, last = hops[0].cue.position - HOP_SECONDS, hops[-1].cue.position
            inset = min(first - start, end - last, _SAFE_INSET)
            return len(hops), inset, sum(hop.is_admitted for hop in hops), -abs((first + last) / 2 - aim)

        candidates = (
            run[first : first + _EXCERPT_HOPS]
            for run in self._runs(start + _LEAST_INSET, until)
            if len(run) >= _SHORTEST_HOPS
            for first in range(max(len(run) - _EXCERPT_HOPS, 0) + 1)
        )
        return max(candidates, key=merit, default=[])

    def _runs(self, start: float, end: float) -> Iterator[list[_Hop]]:
        """The unbroken stretches that are held between two positions."""
        run: list[_Hop] = []
        for hop in self._held:
            if start + HOP_SECONDS <= hop.cue.position <= end:
                if run and not math.isclose(hop.cue.position - run[-1].cue.position, HOP_SECONDS, abs_tol=1e-3):
                    yield run
                    run = []
                run.append(hop)
        yield run
