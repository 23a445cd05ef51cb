"""What the time between tracks counts as. A recording's totals and the history both follow this rule."""

from collections.abc import Sequence
from typing import NamedTuple

# Shorter music, such as a jingle, is part of a break.
SHORTEST_TRACK_SECONDS = 20.0
# A shorter gap beside a track, a sliver, is merged into a neighbour.
SLIVER_SECONDS = 5.0
# The state stays `music` this long into talk or noise, at worst.
LAG_SECONDS = 8.0
PREVIOUS_TRACK, NEXT_TRACK = "previous track", "next track"


class Run(NamedTuple):
    """Unbroken time in one state."""

    state: str
    seconds: float


def book(runs: Sequence[Run], *, after_track: bool, before_track: bool) -> list[str]:
    """For each run of a break, the state or the neighbouring track that it counts for. Its music has no genre."""
    if sum(run.seconds for run in runs) < SLIVER_SECONDS:
        is_music = all(run.state == "music" for run in runs)
        if after_track and (before_track or is_music):
            return [PREVIOUS_TRACK] * len(runs)
        if before_track and is_music:
            return [NEXT_TRACK] * len(runs)
    states = [None, *(run.state for run in runs), None]
    booked = list(map(_between, states, runs, states[2:]))
    if after_track:
        booked = _without_opening_slivers(booked)
    if before_track:
        booked = _without_opening_slivers(booked[::-1])[::-1]
    return [run.state for run in booked]


def _between(before: str | None, run: Run, after: str | None) -> Run:
    """Music between two runs of talk is a bed, and a short run of it is only the state's lag."""
    is_bed = before == after == "speech"
    if run.state == "music" and (is_bed or run.seconds < LAG_SECONDS):
        return Run(after or before or run.state, run.seconds)
    return run


def _without_opening_slivers(runs: list[Run]) -> list[Run]:
    """A moment's pause or noise between a track and the talk is part of the talk."""
    count, distance = 0, 0.0
    while count < len(runs) and distance < SLIVER_SECONDS and runs[count].state != "music":
        distance += runs[count].seconds
        count += 1
    return [Run(runs[count - 1].state, run.seconds) for run in runs[:count]] + runs[count:]
