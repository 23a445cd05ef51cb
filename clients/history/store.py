"""The history database: opening it, and keeping spans and their sums in step."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...common.units import Array
from ...errors import GenredError, UsageError
from . import schema
from .reading import BUSY_SECONDS, snapshot

DAY = 86_400
# Every time zone is a whole number of quarter hours from UTC.
QUARTER = 900
QUARTERS_A_DAY = DAY // QUARTER

Stretch = tuple[float, float]
"""A start and an end."""


@dataclass(slots=True)
class Span:
    """`state` is one of the protocol's, or `outage`. A missing genre or title is empty."""

    stream: int
    start: float
    end: float
    state: str
    genre: str = ""
    title: str = ""

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def label(self) -> tuple[str, str, str]:
        return self.state, self.genre, self.title

    @property
    def is_audio(self) -> bool:
        return self.state != "outage"

    def row(self) -> tuple[object, ...]:
        return self.stream, self.start, self.end, self.state, self.genre, self.title


def within(spans: Iterable[Span], start: float, end: float) -> list[Span]:
    """The parts of these spans that lie in this time."""
    return [
        replace(span, start=max(span.start, start), end=min(span.end, end))
        for span in spans
        if max(span.start, start) < min(span.end, end)
    ]


def gaps(spans: Iterable[Span], start: float, end: float) -> list[Stretch]:
    """The parts of this time that none of these spans covers. They are in order, and each reaches into it."""
    edges = [start, *(edge for span in spans for edge in (span.start, span.end)), end]
    return [(first, last) for first, last in zip(edges[::2], edges[1::2], strict=True) if first < last]


AirtimeKey = tuple[int, int, str, str]
"""A UTC day, a stream, a state and a genre."""
Airtime = dict[AirtimeKey, Array]
"""The seconds in each quarter hour of the day."""


def airtime_of(spans: Iterable[Span]) -> Airtime:
    airtime: Airtime = defaultdict(lambda: np.zeros(QUARTERS_A_DAY, "<f4"))
    for span in spans:
        for quarter in range(int(span.start // QUARTER), int(-(-span.end // QUARTER))):
            day, within = divmod(quarter, QUARTERS_A_DAY)
            seconds = min(span.end, (quarter + 1) * QUARTER) - max(span.start, quarter * QUARTER)
            airtime[day, span.stream, span.state, span.genre][within] += seconds
    return airtime


class NoHistoryError(UsageError):
    """There is no file, or a recorder has only begun to make it."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"there is no history at {path} yet; `genred record --db {path}` makes one")


@contextmanager
def open_history(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A database of another program or a newer genred is refused, and left as it is. An older one is not upgraded."""
    try:
        if not write and not path.exists():
            raise NoHistoryError(path)
        if not write and not path.is_file():
            raise UsageError(f"{path} is not a file; name the history")
        with closing(sqlite3.connect(path.absolute(), timeout=BUSY_SECONDS)) if write else snapshot(path) as database:
            _require_history(database, path, create=write)
            if write:
                database.execute("PRAGMA synchronous = NORMAL")
            yield database
    except (sqlite3.Error, PermissionError) as error:
        raise GenredError(f"cannot use the history {path}: {getattr(error, 'strerror', error)}") from None


def _require_history(database: sqlite3.Connection, path: Path, *, create: bool) -> None:
    application, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables and not version:
        if not create:
            raise NoHistoryError(path)
        database.execute("PRAGMA journal_mode = WAL")
        schema.upgrade(database)
    elif application != schema.APPLICATION_ID:
        raise UsageError(f"{path} is not a genred history; name another file")
    elif version > schema.FORMAT:
        raise UsageError(f"{path} has history format {version}, and this genred reads {schema.FORMAT}; upgrade genred")


def stream_id(database: sqlite3.Connection, daemon: str, name: str) -> int:
    """Adds the stream if it is new."""
    database.execute("INSERT OR IGNORE INTO streams (daemon, name) VALUES (?, ?)", (daemon, name))
    return int(database.execute("SELECT id FROM streams WHERE (daemon, name) = (?, ?)", (daemon, name)).fetchone()[0])


def add_closed_spans(database: sqlite3.Connection, spans: list[Span]) -> None:
    """Store spans that have ended, and add them to the sums that make reports quick."""
    database.executemany("INSERT INTO closed_spans VALUES (?, ?, ?, ?, ?, ?)", (span.row() for span in spans))
    for key, seconds in airtime_of(spans).items():
        _write_airtime(database, key, _read_airtime(database, key) + seconds)


def rewrite(database: sqlite3.Connection, old: list[Span], new: list[Span]) -> None:
    """Replace stored spans of one stream. If the open one is among them, the span that ends where it did stays open."""
    old_rows, new_rows = {span.row() for span in old}, {span.row() for span in new}
    gone = [span for span in old if span.row() not in new_rows]
    added = [span for span in new if span.row() not in old_rows]
    if not (changed := gone + added):
        return
    stream = changed[0].stream
    if (was_open := open_span(database, stream)) and was_open in gone:
        database.execute("DELETE FROM open_spans WHERE stream = ?", (stream,))
        still_open = [span.row() for span in added if span.end == was_open.end]
        database.executemany("INSERT INTO open_spans VALUES (?, ?, ?, ?, ?, ?)", still_open)
        added = [span for span in added if span.end != was_open.end]
    database.executemany("DELETE FROM closed_spans WHERE (stream, start) = (?, ?)", ((stream, s.start) for s in gone))
    database.executemany("INSERT INTO closed_spans VALUES (?, ?, ?, ?, ?, ?)", (span.row() for span in added))
    _recount(database, changed)


def _recount(database: sqlite3.Connection, changed: list[Span]) -> None:
    """Sum the quarter hours of these spans afresh. Subtracting floats would leave traces of genres that are gone."""
    first = math.floor(min(span.start for span in changed) / QUARTER)
    stop = math.ceil(max(span.end for span in changed) / QUARTER)
    start, end = first * QUARTER, stop * QUARTER
    fresh = airtime_of(within(closed_spans_in(database, changed[0].stream, start, end), start, end))
    for key in airtime_of(changed):
        seconds, midnight = _read_airtime(database, key), key[0] * QUARTERS_A_DAY
        quarters = slice(max(0, first - midnight), stop - midnight)
        seconds[quarters] = fresh[key][quarters]
        _write_airtime(database, key, seconds)


def _read_airtime(database: sqlite3.Connection, key: AirtimeKey) -> Array:
    query = "SELECT seconds FROM airtime WHERE (day, stream, state, genre) = (?, ?, ?, ?)"
    stored = database.execute(query, key).fetchone()
    return np.frombuffer(stored[0], "<f4").copy() if stored else np.zeros(QUARTERS_A_DAY, "<f4")


def _write_airtime(database: sqlite3.Connection, key: AirtimeKey, seconds: Array) -> None:
    if seconds.any():
        query = "REPLACE INTO airtime (day, stream, state, genre, seconds) VALUES (?, ?, ?, ?, ?)"
        database.execute(query, (*key, seconds.tobytes()))
    else:
        database.execute("DELETE FROM airtime WHERE (day, stream, state, genre) = (?, ?, ?, ?)", key)


def closed_spans_in(database: sqlite3.Connection, stream: int, start: float, end: float) -> list[Span]:
    """Those that reach into this time, whole and in order."""
    query = """
        SELECT * FROM closed_spans WHERE stream = ?1 AND end > ?2 AND start < ?3
        AND start >= coalesce((SELECT max(start) FROM closed_spans WHERE stream = ?1 AND start <= ?2), ?2)
        ORDER BY start"""
    return [Span(*row) for row in database.execute(query, (stream, start, end))]


def spans_in(database: sqlite3.Connection, stream: int, start: float, end: float) -> list[Span]:
    """Like `closed_spans_in`, with the open one."""
    spans = closed_spans_in(database, stream, start, end)
    if (span := open_span(database, stream)) and span.start < end and span.end > start:
        spans.append(span)
    return sorted(spans, key=lambda span: span.start)


def open_span(database: sqlite3.Connection, stream: int) -> Span | None:
    row = database.execute("SELECT * FROM open_spans WHERE stream = ?", (stream,)).fetchone()
    return Span(*row) if row else None


def open_spans(database: sqlite3.Connection) -> list[Span]:
    return [Span(*row) for row in database.execute("SELECT * FROM open_spans")]


def span_before(database: sqlite3.Connection, stream: int, time: float) -> Span | None:
    """The last closed span that starts at or before `time`."""
    query = "SELECT * FROM closed_spans WHERE stream = ? AND start <= ? ORDER BY start DESC LIMIT 1"
    return Span(*row) if (row := database.execute(query, (stream, time)).fetchone()) else None


def observed(database: sqlite3.Connection, stream: int) -> Stretch | None:
    """From the stream's first observation to its last."""
    latest = [span for span in (span_before(database, stream, math.inf), open_span(database, stream)) if span]
    if not latest:
        return None
    first = min(next_start(database, stream, -math.inf), *(span.start for span in latest))
    return first, max(span.end for span in latest)


def next_start(database: sqlite3.Connection, stream: int, time: float) -> float:
    """The start of the first closed span at or after `time`, or infinity."""
    query = "SELECT min(start) FROM closed_spans WHERE stream = ? AND start >= ?"
    start: float | None = database.execute(query, (stream, time)).fetchone()[0]
    return math.inf if start is None else start


def forget_before(database: sqlite3.Connection, day: int) -> None:
    """Remove the whole UTC days before `day`."""
    cut = day * DAY
    database.execute("DELETE FROM airtime WHERE day < ?", (day,))
    for (stream,) in database.execute("SELECT id FROM streams").fetchall():
        database.execute("DELETE FROM closed_spans WHERE stream = ?1 AND start < ?2 AND end <= ?2", (stream, cut))
        database.execute("DELETE FROM plays WHERE stream = ? AND start < ?", (stream, cut))
        # An outage that reaches over the cut keeps its causes, though its start moves.
        for span in spans_in(database, stream, cut, cut):
            move = "UPDATE OR REPLACE causes SET time = ?3 WHERE stream = ?1 AND time >= ?2 AND time < ?3"
            database.execute(move, (stream, span.start, cut))
        database.execute("DELETE FROM causes WHERE stream = ? AND time < ?", (stream, cut))
        database.execute("UPDATE closed_spans SET start = ?2 WHERE stream = ?1 AND start < ?2", (stream, cut))
