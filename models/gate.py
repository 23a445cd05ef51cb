"""Decides each hop's state, and which hops the genre window may have."""

from typing import Literal, NamedTuple, TypeAlias

from ..units import HOP_SECONDS, Array

State: TypeAlias = Literal["music", "speech", "noise", "silence"]

SILENCE_DB = -75.0
SILENCE_SECONDS = 2.0


class Passage(NamedTuple):
    state: State
    admitted: bool


class Gate:
    """One stream's state. A rest shorter than `silence_seconds` keeps the state, but adds nothing to the window."""

    def __init__(self, *, silence_db: float = SILENCE_DB, silence_seconds: float = SILENCE_SECONDS) -> None:
        self._silence_db = silence_db
        self._silence_hops = max(1, round(silence_seconds / HOP_SECONDS))
        self._quiet_hops = 0
        self._state: State = "silence"

    def run(self, level_db: Array) -> list[Passage]:
        return [self._step(level) for level in level_db.tolist()]

    def _step(self, level_db: float) -> Passage:
        if level_db < self._silence_db:
            self._quiet_hops += 1
            if self._quiet_hops >= self._silence_hops:
                self._state = "silence"
            return Passage(self._state, False)
        self._quiet_hops = 0
        self._state = "music"
        return Passage(self._state, True)
