"""Decides each hop's state, and which hops the genre window may have."""

from typing import Literal, NamedTuple, TypeAlias, get_args

from ..units import HOP_SECONDS, Array

State: TypeAlias = Literal["music", "speech", "noise", "silence"]
STATES: tuple[State, ...] = get_args(State)

SILENCE_DB = -75.0
SILENCE_SECONDS = 2.0
# The detector's hops overlap, so each counts for less than a whole observation.
_WEIGHT = 0.6
_CHANGE = 0.004
_TO_SWITCH = 0.9
_RESUMES = 3.0
_LEAST_MUSIC = 0.1


class Passage(NamedTuple):
    state: State
    admitted: bool


class Gate:
    """One stream's state, by a sticky forward filter over the detector's probabilities.

    A rest shorter than `silence_seconds`, or a moment that is plainly not music, keeps the state but is not admitted.
    """

    def __init__(self, *, silence_db: float = SILENCE_DB, silence_seconds: float = SILENCE_SECONDS) -> None:
        self._silence_db = silence_db
        self._silence_hops = max(1, round(silence_seconds / HOP_SECONDS))
        self._quiet_hops = 0
        self._state: State = "silence"
        self._belief = [1.0, 1.0, 1.0]

    def run(self, level_db: Array, sounds: Array) -> list[Passage]:
        """`sounds` is the detector's (hops, 3) probabilities of music, speech and noise."""
        return list(map(self._step, level_db.tolist(), sounds.tolist()))

    def _step(self, level_db: float, sounds: list[float]) -> Passage:
        if level_db < self._silence_db:
            self._quiet_hops += 1
            if self._quiet_hops >= self._silence_hops and self._state != "silence":
                # The first segment after a pause is half silence and says little, so what came before gets the benefit.
                self._belief = [_RESUMES if state == self._state else 1.0 for state in STATES[:3]]
                self._state = "silence"
            return Passage(self._state, False)
        self._quiet_hops = 0
        belief = [(before + _CHANGE) * now**_WEIGHT for before, now in zip(self._belief, sounds, strict=True)]
        total, most = sum(belief), max(belief)
        self._belief = [value / total for value in belief]
        if most > _TO_SWITCH * total or self._state == "silence":
            self._state = STATES[belief.index(most)]
        return Passage(self._state, self._state == "music" and sounds[0] > _LEAST_MUSIC)
