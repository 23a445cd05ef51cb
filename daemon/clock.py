"""When each hop was heard. Audio that comes in a burst is spread back over the time that it took to play."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..common.units import HOP_SECONDS
from .inlet import MOST_QUEUED, Gap, QueuedHop

TOLERANCE_SECONDS = 1.5
_TOLERANCE_AFTER_FAULT = 0.5
# A sender's clock may be slow; the audio's time may gain this much on it to keep up with ours.
_SLEW = 1.005
# A late hop waits to see whether more follow at once. That is all that tells a burst from a pause.
_BURST_QUIET_SECONDS = 0.3
_LONGEST_HOLD_SECONDS = 3.0
# Reloads and segments drift in and out of step, so HLS is late only if it stays late for this many segments.
_SEGMENTS_A_CYCLE = 10
# Taken off an HLS pause, as the reload that ended it may have been late. Or later hops would be stamped too close.
_RELOAD_MARGIN_SECONDS = 1.0
_NO_GAP = Gap()


class Stamp(NamedTuple):
    """A hop's monotonic time. Before it, the source declared audio `lost`, or sent none for a `pause`."""

    time: float
    lost: float
    pause: float


class AudioClock:
    def __init__(self) -> None:
        self._last = math.inf
        self._late_since = math.inf
        self._least_delay = math.inf

    def skip(self, seconds: float) -> None:
        """This much time is not the source's fault: its audio was shed, or the daemon was not running."""
        self._last += seconds

    def stamp(self, queue: Sequence[QueuedHop], most: int, *, segment_seconds: float, now: float) -> list[Stamp]:
        """Stamps for as many of the first `most` hops as can be placed by `now`. None is stamped twice."""
        stamps = []
        for index, hop in enumerate(queue[:most]):
            gap = hop.after_gap or _NO_GAP
            due = self._last + gap.dropped + gap.missing + HOP_SECONDS * _SLEW
            tolerance = _TOLERANCE_AFTER_FAULT if gap.is_fault else TOLERANCE_SECONDS + segment_seconds
            delay, pause = max(0, hop.arrived - due), 0.0
            if delay > tolerance and (start := _earliest_start(queue[index:])) > due + tolerance:
                is_full = len(queue) >= MOST_QUEUED
                held_until = min(queue[-1].arrived + _BURST_QUIET_SECONDS, hop.arrived + _LONGEST_HOLD_SECONDS)
                if now < held_until and not is_full:
                    break
                if gap.is_fault and (is_full or not segment_seconds):  # a server's buffer counts from now
                    pause = delay
                elif not is_full:  # otherwise it is a burst too long to see the end of
                    pause = start - due - _RELOAD_MARGIN_SECONDS * bool(segment_seconds)
            if segment_seconds:
                pause += self._lasting_delay(delay - pause, hop.arrived, _SEGMENTS_A_CYCLE * segment_seconds)
            self._last = min(due + pause, hop.arrived)
            stamps.append(Stamp(self._last, gap.missing, pause))
        return stamps

    def _lasting_delay(self, delay: float, now: float, cycle_seconds: float) -> float:
        least, since = min(self._least_delay, delay), min(self._late_since, now)
        has_lasted = now > since + cycle_seconds
        if least <= TOLERANCE_SECONDS or has_lasted:
            self._least_delay = self._late_since = math.inf
        else:
            self._least_delay, self._late_since = least, since
        return least - _RELOAD_MARGIN_SECONDS if has_lasted and least > TOLERANCE_SECONDS else 0


def _earliest_start(hops: Sequence[QueuedHop]) -> float:
    """The first hop had been played by then, or the others could not have arrived when they did."""
    return min(hop.arrived - ahead * HOP_SECONDS for ahead, hop in enumerate(hops))
