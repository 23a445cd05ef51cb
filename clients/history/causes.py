"""Why a stream was down, in the words of its status events."""

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from . import schema
from .store import Stretch

OUTAGE_HEALTHS = ("connecting", "stalled", "failed")
# An outage's edges are moved to the audio around it, so its first status may lie just outside.
_SLACK_SECONDS = 1.0


def add(database: sqlite3.Connection, stream: int, time: float, cause: str) -> None:
    database.execute("INSERT OR IGNORE INTO causes VALUES (?, ?, ?)", (stream, time, cause))


def causes_of(database: sqlite3.Connection, stream: int, outages: Sequence[Stretch]) -> list[str]:
    """For each of a stream's outages, which are in order. It is empty where none was recorded."""
    if not outages or not schema.has_plays(database):
        return [""] * len(outages)
    query = "SELECT time, cause FROM causes WHERE stream = ? AND time BETWEEN ? AND ? ORDER BY time"
    bounds = [(start - _SLACK_SECONDS, end + _SLACK_SECONDS) for start, end in outages]
    rows = database.execute(query, (stream, bounds[0][0], bounds[-1][1])).fetchall()
    times, texts = [time for time, _ in rows], [cause for _, cause in rows]
    return [_summary(texts[bisect_left(times, start) : bisect_right(times, end)]) for start, end in bounds]


def _summary(causes: list[str]) -> str:
    """Each detail once, in order. A health such as `stalled` stands in if there are none."""
    details = [cause for cause in dict.fromkeys(causes) if cause not in OUTAGE_HEALTHS]
    return "; then ".join(details or causes[:1])
