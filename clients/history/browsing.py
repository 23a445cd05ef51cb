"""Looking up one station's past: a play, a page of plays, a title, its outages."""

import sqlite3
import unicodedata
from functools import cache
from itertools import islice

from . import plays, queries, schema, store
from .plays import Play
from .queries import Outage, Station


def find_stream(database: sqlite3.Connection, daemon: str, name: str) -> int | None:
    row = database.execute("SELECT id FROM streams WHERE (daemon, name) = (?, ?)", (daemon, name)).fetchone()
    return int(row[0]) if row else None


def play_at(database: sqlite3.Connection, stream: int, time: float) -> Play | None:
    """By any time within it, since a play's start moves when an earlier part is joined to it."""
    near = plays.around(database, stream, time, time) if schema.has_plays(database) else []
    return next((play for play in near if play.start <= time < play.end), None)


def latest_plays(
    database: sqlite3.Connection, stream: int, start: float, end: float, *, search: str = "", most: int
) -> list[Play]:
    """Of those that reach into this time and whose title has every word of `search`, the newest first."""
    if not schema.has_plays(database):
        return []
    words = _folded(search).split()

    @cache  # a station repeats its titles
    def matches(title: str) -> bool:
        folded = _folded(title)
        return all(word in folded for word in words)

    first = play.start if (play := play_at(database, stream, start)) else start
    query = "SELECT start, title FROM plays WHERE stream = ? AND start >= ? AND start < ? ORDER BY start DESC"
    starts = (time for time, title in database.execute(query, (stream, first, end)) if matches(title))
    return [play for time in list(islice(starts, most)) if (play := play_at(database, stream, time))]


def _folded(text: str) -> str:
    """Without case or accents, so that `bjork` finds Björk."""
    return "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))


def whole_outages(database: sqlite3.Connection, station: Station) -> list[Outage]:
    """Those that reach into the station's time, with their own start and end, as of one over midnight."""
    edges = [span for time in (station.start, station.end) for span in store.spans_in(database, station.id, time, time)]
    times = [
        station.start,
        station.end,
        *(time for span in edges if not span.is_audio for time in (span.start, span.end)),
    ]
    return queries.outages(database, station._replace(start=min(times), end=max(times)))
