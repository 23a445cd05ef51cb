"""The history's tables, as the steps from each format to the next. docs/history.md describes them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

APPLICATION_ID = 0x676E7264
_SPAN = """
    stream INTEGER NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    state TEXT NOT NULL, genre TEXT NOT NULL, title TEXT NOT NULL"""
# Step n makes format n + 1. Reports read older formats as they are, so a step only adds tables and columns.
_STEPS = (
    f"""
    CREATE TABLE streams (id INTEGER PRIMARY KEY, daemon TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (daemon, name));
    CREATE TABLE closed_spans ({_SPAN}, PRIMARY KEY (stream, start)) WITHOUT ROWID;
    CREATE TABLE open_spans ({_SPAN}, PRIMARY KEY (stream));
    CREATE VIEW spans AS SELECT * FROM closed_spans UNION ALL SELECT * FROM open_spans;
    CREATE TABLE airtime (
        stream INTEGER NOT NULL, day INTEGER NOT NULL, state TEXT NOT NULL, genre TEXT NOT NULL, seconds BLOB NOT NULL,
        PRIMARY KEY (day, stream, state, genre)
    ) WITHOUT ROWID;
    PRAGMA application_id = {APPLICATION_ID}""",
    """
    CREATE TABLE plays (
        stream INTEGER NOT NULL, start REAL NOT NULL, end REAL NOT NULL, track INTEGER NOT NULL,
        genre TEXT NOT NULL, confidence REAL, title TEXT NOT NULL, cut TEXT NOT NULL, model TEXT NOT NULL,
        tempo REAL, energy REAL, valence REAL, scores TEXT NOT NULL, corrected_from TEXT,
        PRIMARY KEY (stream, start)
    ) WITHOUT ROWID;
    CREATE INDEX corrected_plays ON plays (genre) WHERE corrected_from IS NOT NULL;
    CREATE TABLE causes (
        stream INTEGER NOT NULL, time REAL NOT NULL, cause TEXT NOT NULL, PRIMARY KEY (stream, time)
    ) WITHOUT ROWID""",
)
FORMAT = len(_STEPS)
FIRST_WITH_PLAYS = 2


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock first, so that what is read inside still holds when it is written."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def upgrade(database: sqlite3.Connection) -> None:
    """Bring an empty or older database to the current format, wholly or not at all."""
    with transaction(database):
        for number in range(format_of(database), FORMAT):
            for statement in _STEPS[number].split(";"):  # executescript would commit
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {number + 1}")


def has_plays(database: sqlite3.Connection) -> bool:
    """Whether it has the tables `plays` and `causes`."""
    return format_of(database) >= FIRST_WITH_PLAYS
