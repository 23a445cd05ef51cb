"""Telling a station's burst from a file that is played faster than real time, whose events have no broadcast time."""

import math
from collections import deque
from dataclasses import replace

from ...common.units import HOP_SECONDS
from ...protocol import Prediction, Track

# The daemon takes a burst of up to 120 s from a station, and then at most twice real time. These leave a margin.
_LONGEST_BURST_SECONDS = 150.0
_FASTEST_PACE = 2.5
_HOPS_TO_SHOW_REAL_TIME = 10
_MOST_HELD = 8


class Pace:
    """Follows one run of one stream. A track that came far too fast is `held` until the stream shows which it is."""

    def __init__(self, run: str) -> None:
        self.run = run
        self.held: deque[Track] = deque(maxlen=_MOST_HELD)
        self._last: Prediction | None = None
        self._lead = 0.0  # the seconds of audio beyond what the fastest pace explains
        self._hops_in_real_time = 0
        self._played_until = -math.inf

    @property
    def is_unpaced(self) -> bool:
        return self._lead > _LONGEST_BURST_SECONDS

    def update(self, event: Prediction | Track) -> list[Track]:
        """The tracks that are now known to be plays."""
        if isinstance(event, Prediction):
            self._measure(event)
        elif (event.ended - event.started) * _FASTEST_PACE >= event.end - event.start:
            self._played_until = event.ended
            return [event]
        else:
            self.held.append(event)
        if not self._last or self.is_unpaced or self._hops_in_real_time < _HOPS_TO_SHOW_REAL_TIME:
            return []
        return self._release(self._last.time - self._last.position)

    def _measure(self, event: Prediction) -> None:
        last, self._last = self._last or event, event
        audio, elapsed = max(0, event.position - last.position), max(0, event.time - last.time)
        # The limit lets it recover within a minute of real time.
        self._lead = min(max(0, self._lead + audio - _FASTEST_PACE * elapsed), 1.5 * _LONGEST_BURST_SECONDS)
        self._hops_in_real_time = self._hops_in_real_time + 1 if elapsed > 0.8 * HOP_SECONDS else 0

    def _release(self, origin: float) -> list[Track]:
        """A burst was broadcast before it came, so its tracks are dated back. `origin` is the time of position 0."""
        released = []
        while self.held:
            track = self.held.popleft()
            ended = min(track.ended, origin + track.end)
            started = max(self._played_until, ended - (track.end - track.start))
            if started < ended:
                released.append(replace(track, started=started, ended=ended))
                self._played_until = ended
        return released
