"""A recording's seconds by state and genre."""

import math
from collections import Counter
from collections.abc import Iterable

from ...common.breaks import NEXT_TRACK, PREVIOUS_TRACK, Run, book
from ...common.units import HOP_SECONDS
from ...protocol import State
from ..gate import STATES
from ..listening import Reading
from .track import Track

Label = tuple[State, str | None]


class Airtime:
    """A track's whole time counts as music of its final genre. `breaks.book` has the rule for the rest."""

    def __init__(self) -> None:
        self._totals: Counter[Label] = Counter()
        self._runs: list[tuple[float, State]] = []  # where each state since the last track ends
        self._last: Track | None = None

    def add(self, readings: Iterable[Reading], tracks: Iterable[Track]) -> None:
        """Each comes in order, and a track after its own readings."""
        for reading in readings:
            if self._runs and self._runs[-1][1] == reading.state:
                self._runs.pop()
            self._runs.append((reading.position, reading.state))
        for track in tracks:
            self._totals += self._hops_before(track)
            self._totals["music", track.genre] += round((track.end - track.start) / HOP_SECONDS)
            self._last = track
            self._runs = [run for run in self._runs if run[0] > track.end]

    def totals(self) -> dict[Label, float]:
        """The largest first."""
        return {label: hops * HOP_SECONDS for label, hops in (self._totals + self._hops_before(None)).most_common()}

    def _hops_before(self, track: Track | None) -> Counter[Label]:
        """Those of the break between the last track and this one, or the end."""
        last, runs = self._last, []
        start, stop = last.end if last else 0.0, track.start if track else math.inf
        for end, state in self._runs:
            if start < stop:
                runs.append(Run(state, min(end, stop) - start))
            start = end
        labels: dict[str, Label] = {state: (state, None) for state in STATES}
        labels[PREVIOUS_TRACK] = "music", last.genre if last else None
        labels[NEXT_TRACK] = "music", track.genre if track else None
        hops: Counter[Label] = Counter()
        for run, booked in zip(runs, book(runs, after_track=bool(last), before_track=bool(track)), strict=True):
            hops[labels[booked]] += round(run.seconds / HOP_SECONDS)
        return hops
