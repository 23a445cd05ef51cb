"""One stream's tempo: of the track that is playing, and of one that has ended."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.units import Array
from ...features.signature import TEXTURE
from ...features.tempogram import CURVES, WINDOW_HOPS, tempogram
from ...features.timbre import FRAMES_A_HOP
from .salience import pick_tempo, tempo_network

# When music begins, its first window is also read this early.
_FIRST_HOPS = 14
# A window counts for a track that has this much of it.
_OWN_HOPS = 14
_MOST_WINDOWS = 360
# The live tempo rests on about the last minute, so that it follows a medley or a boundary that was missed.
_MEMORY_WINDOWS = 6
# The odds that another octave needs, by the windows that have had a tempo. An intro may mislead; later it is held.
_LOYALTY = (1, 1.5, 1.5, 2, 10, 100, 1e4)


class PulseWindow(NamedTuple):
    """The salience of each tempo between two counts of hops."""

    start: int
    end: int
    salience: Array


class PulseAnalyser:
    """Cuts a stream's music into windows of ten seconds, one after another, and reads each when it is full."""

    def __init__(self) -> None:
        self._curves = np.empty((WINDOW_HOPS, FRAMES_A_HOP, CURVES), np.float32)
        self._textures = np.empty((WINDOW_HOPS, TEXTURE.stop), np.float32)
        self._hops = 0

    def run(self, music_hops: Sequence[int], curves: Array, textures: Array) -> dict[int, PulseWindow]:
        """Takes each hop's count in its run of music, `novelty_curves` and texture row. Gives windows by `end`."""
        windows = {}
        for index, count in enumerate(music_hops):
            self._hops += 1
            if not count:
                continue
            filled = (count - 1) % WINDOW_HOPS + 1
            self._curves[filled - 1], self._textures[filled - 1] = curves[index], textures[index]
            if filled == WINDOW_HOPS or count == _FIRST_HOPS:
                periodicity = tempogram(self._curves[:filled].reshape(-1, CURVES))
                salience = tempo_network().salience(periodicity, self._textures[:filled].sum(axis=0) / filled)
                windows[self._hops] = PulseWindow(self._hops - filled, self._hops, salience)
        return windows


@dataclass
class _Estimate:
    """The tempo up to the window that ended at `end`. `held` is the last one that was not None."""

    salience: Array
    end: int = 0
    windows: int = 0
    tempo: float | None = None
    held: float | None = None
    steady_windows: int = 0

    @property
    def loyalty(self) -> float:
        return _LOYALTY[min(self.steady_windows, len(_LOYALTY) - 1)]

    def add(self, window: PulseWindow) -> None:
        self.end, self.windows = window.end, self.windows + 1
        self.salience = self.salience + (window.salience - self.salience) / min(self.windows, _MEMORY_WINDOWS)
        self.tempo = pick_tempo(self.salience, self.held, loyalty=self.loyalty)
        if self.tempo:
            self.held, self.steady_windows = self.tempo, self.steady_windows + 1


class TrackTempo:
    """Boundaries are found late and may be withdrawn, so it keeps a track's windows, and an estimate by start."""

    def __init__(self) -> None:
        self._windows: deque[PulseWindow] = deque(maxlen=_MOST_WINDOWS)
        self._estimates: dict[int, _Estimate] = {}
        self._asked: tuple[int, int] | None = None
        self._tempo: float | None = None
        self._is_interrupted = False

    def add(self, window: PulseWindow) -> None:
        self._windows.append(window)
        self._asked, self._is_interrupted = None, False

    def interrupt(self) -> None:
        """The music has stopped. What comes next may be another song, so it has no tempo until its first window."""
        self._is_interrupted = True

    def now(self, start: int, suspected: int) -> float | None:
        """Of the music since the hop `suspected`; until enough of that is heard, since the track's `start`."""
        if self._asked != (start, suspected):
            self._asked = start, suspected
            while self._windows and self._windows[0].end < start + _OWN_HOPS:
                self._windows.popleft()
            self._estimates = {hop: self._estimate_since(hop) for hop in {start, suspected}}
            latest = self._estimates[suspected]
            self._tempo = latest.tempo if latest.windows else self._estimates[start].tempo
        return None if self._is_interrupted else self._tempo

    def of_track(self, start: int, end: int) -> float | None:
        """Over the whole of a track that has just ended, in the octave that it was shown in."""
        saliences = [
            each.salience for each in self._windows if min(each.end, end) - max(each.start, start) >= _OWN_HOPS
        ]
        if not saliences:
            return None
        live = self._estimate_since(start)
        return pick_tempo(np.mean(saliences, axis=0), live.held, loyalty=live.loyalty)

    def _estimate_since(self, hop: int) -> _Estimate:
        estimate = self._estimates.get(hop) or _Estimate(np.zeros(1, np.float32))
        after = max(estimate.end + 1, hop + _OWN_HOPS)
        for window in self._windows:
            if window.end >= after:
                estimate.add(window)
        return estimate
