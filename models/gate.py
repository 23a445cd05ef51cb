"""Decides each hop's state, and which hops the genre window may have."""

from typing import NamedTuple, get_args

from ..common.units import HOP_SECONDS, Array
from ..protocol import State
from .sticky_filter import forward_step

STATES: tuple[State, ...] = get_args(State)

SILENCE_DB = -75.0
SILENCE_SECONDS = 2.0
# The detector's hops overlap, so each counts for less than a whole observation.
_WEIGHT = 0.6
_CHANGE = 0.004
_TO_SWITCH = 0.9
_RESUMES = 3.0
_LEAST_MUSIC = 0.1
# Noise must last this long to end music, so that a drone or a wash of cymbals within a song raises no alarm.
_HOPS_FROM_MUSIC_TO_NOISE = 10
_CLARITY_SMOOTHING = 0.3
# Clear music stays so down to this share of the threshold, or a label would flicker near it.
_STILL_CLEAR = 0.6


class GateDecision(NamedTuple):
    """An `admitted` hop enters the genre window. A genre is shown only while the music is `clear`."""

    state: State
    admitted: bool
    clear: bool


class Gate:
    """One stream's state, by a sticky forward filter over the detector's probabilities.

    A rest shorter than `silence_seconds`, or a moment that is plainly not music, keeps the state but is not admitted.
    """

    def __init__(
        self, least_clarity: float, *, silence_db: float = SILENCE_DB, silence_seconds: float = SILENCE_SECONDS
    ) -> None:
        self._silence_db = silence_db
        self._silence_hops = max(1, round(silence_seconds / HOP_SECONDS))
        self._least_clarity = least_clarity
        self._clarity, self._clear = 0.0, False
        self._quiet_hops = self._noisy_hops = 0
        self._state: State = "silence"
        self._belief = [1.0, 1.0, 1.0]

    def run(self, level_db: Array, sounds: Array, clarity: Array) -> list[GateDecision]:
        """Takes each hop's level, and the detector's `sounds` and `clarity` for it."""
        return list(map(self._step, level_db.tolist(), sounds.tolist(), clarity.tolist()))

    def _step(self, level_db: float, sounds: list[float], clarity: float) -> GateDecision:
        if level_db < self._silence_db:
            self._quiet_hops += 1
            if self._quiet_hops >= self._silence_hops and self._state != "silence":
                # The first segment after a pause is half silence and says little, so what came before gets the benefit.
                self._belief = [_RESUMES if state == self._state else 1.0 for state in STATES[:3]]
                self._state = "silence"
            return GateDecision(self._state, False, self._clear)
        self._quiet_hops = 0
        self._belief = belief = forward_step(self._belief, sounds, change=_CHANGE, weight=_WEIGHT)
        most = max(belief)
        self._follow_clarity(clarity)
        likeliest = STATES[belief.index(most)]
        self._noisy_hops = self._noisy_hops + 1 if (self._state, likeliest) == ("music", "noise") else 0
        certain = most > _TO_SWITCH
        waiting = certain and 0 < self._noisy_hops < _HOPS_FROM_MUSIC_TO_NOISE
        if (certain and not waiting) or self._state == "silence":
            self._state = likeliest
        admitted = self._state == "music" and sounds[0] > _LEAST_MUSIC
        return GateDecision(self._state, admitted, self._clear and not waiting)

    def _follow_clarity(self, clarity: float) -> None:
        if self._state != "music":
            self._clarity, self._clear = clarity, False
        self._clarity += _CLARITY_SMOOTHING * (clarity - self._clarity)
        self._clear = self._clarity >= self._least_clarity * (_STILL_CLEAR if self._clear else 1)
