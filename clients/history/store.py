"""The history database. docs/history.md describes the tables."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import GenredError, UsageError
from ...units import Array

SCHEMA_VERSION = 1
DAY = 86_400
# Every time zone is a whole number of quarter hours from UTC.
QUARTER = 900
QUARTERS_A_DAY = DAY // QUARTER
_APPLICATION_ID = 0x676E7264
_SPAN = """
    stream INTEGER NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    state TEXT NOT NULL, genre TEXT NOT NULL, title TEXT NOT NULL"""
_SCHEMA = f"""
BEGIN;
CREATE TABLE streams (id INTEGER PRIMARY KEY, daemon TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (daemon, name));
CREATE TABLE closed_spans ({_SPAN}, PRIMARY KEY (stream, start)) WITHOUT ROWID;
CREATE TABLE open_spans ({_SPAN}, PRIMARY KEY (stream));
CREATE VIEW spans AS SELECT * FROM closed_spans UNION ALL SELECT * FROM open_spans;
CREATE TABLE airtime (
    stream INTEGER NOT NULL, day INTEGER NOT NULL, state TEXT NOT NULL, genre TEXT NOT NULL, seconds BLOB NOT NULL,
    PRIMARY KEY (day, stream, state, genre)
) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


@dataclass(slots=True)
class Span:
    """`state` is one of the protocol's, or `outage`. A missing genre or title is empty."""

    stream: int
    start: float
    end: float
    state: str
    genre: str = ""
    title: str = ""

    def row(self) -> tuple[object, ...]:
        return self.stream, self.start, self.end, self.state, self.genre, self.title


Airtime = dict[tuple[int, int, str, str], Array]
"""(day, stream, state, genre) to the seconds in each quarter hour of that UTC day."""


def airtime_of(spans: Iterable[Span]) -> Airtime:
    airtime: Airtime = defaultdict(lambda: np.zeros(QUARTERS_A_DAY, "<f4"))
    for span in spans:
        for quarter in range(int(span.start // QUARTER), int(-(-span.end // QUARTER))):
            day, within = divmod(quarter, QUARTERS_A_DAY)
            seconds = min(span.end, (quarter + 1) * QUARTER) - max(span.start, quarter * QUARTER)
            airtime[day, span.stream, span.state, span.genre][within] += seconds
    return airtime


@contextmanager
def open_history(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """A database of another program or a newer genred is refused, and left as it is."""
    if not write and not path.is_file():
        raise UsageError(f"there is no history at {path}; `genred record --db {path}` makes one")
    database = None
    try:
        database = sqlite3.connect(f"{path.absolute().as_uri()}?mode={'rwc' if write else 'ro'}", uri=True, timeout=30)
        application, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if write and not tables:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(_SCHEMA)
        elif application != _APPLICATION_ID:
            raise UsageError(f"{path} is not a genred history; name another file")
        elif version > SCHEMA_VERSION:
            raise UsageError(
                f"{path} has history format {version}, and this genred reads {SCHEMA_VERSION}; upgrade genred"
            )
        database.execute("PRAGMA synchronous = NORMAL")
        yield database
    except sqlite3.Error as error:
        raise GenredError(f"cannot use the history {path}: {error}") from None
    finally:
        if database:
            database.close()


def add_closed_spans(database: sqlite3.Connection, spans: list[Span]) -> None:
    """Store spans that will not change, and add them to the sums that make reports quick."""
    database.executemany("INSERT INTO closed_spans VALUES (?, ?, ?, ?, ?, ?)", (span.row() for span in spans))
    for key, seconds in airtime_of(spans).items():
        stored = database.execute(
            "SELECT seconds FROM airtime WHERE (day, stream, state, genre) = (?, ?, ?, ?)", key
        ).fetchone()
        total = seconds + np.frombuffer(stored[0], "<f4") if stored else seconds
        database.execute(
            "REPLACE INTO airtime (day, stream, state, genre, seconds) VALUES (?, ?, ?, ?, ?)", (*key, total.tobytes())
        )


def open_spans(database: sqlite3.Connection) -> list[Span]:
    return [Span(*row) for row in database.execute("SELECT * FROM open_spans")]


def span_before(database: sqlite3.Connection, stream: int, time: float) -> Span | None:
    """The last closed span that starts at or before `time`."""
    query = "SELECT * FROM closed_spans WHERE stream = ? AND start <= ? ORDER BY start DESC LIMIT 1"
    return Span(*row) if (row := database.execute(query, (stream, time)).fetchone()) else None


def start_after(database: sqlite3.Connection, stream: int, time: float) -> float | None:
    start: float | None = database.execute(
        "SELECT min(start) FROM closed_spans WHERE stream = ? AND start > ?", (stream, time)
    ).fetchone()[0]
    return start


def forget_before(database: sqlite3.Connection, day: int) -> None:
    """Remove the whole UTC days before `day`."""
    cut = day * DAY
    database.execute("DELETE FROM airtime WHERE day < ?", (day,))
    for (stream,) in database.execute("SELECT id FROM streams").fetchall():
        database.execute("DELETE FROM closed_spans WHERE stream = ?1 AND start < ?2 AND end <= ?2", (stream, cut))
        database.execute("UPDATE closed_spans SET start = ?2 WHERE stream = ?1 AND start < ?2", (stream, cut))
