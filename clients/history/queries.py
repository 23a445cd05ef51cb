"""What the history says: airtime by period, the log of spans, outages and titles."""

import json
import math
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import numpy as np

from ...common.units import Array
from ...errors import UsageError, suggest
from ...protocol import State
from . import causes, plays, schema, store
from .store import QUARTER, QUARTERS_A_DAY, Span

Label = tuple[str, str]
"""A state and a genre."""
UNKNOWN: Label = "unknown", ""
_STATE_ORDER = (*get_args(State), "outage", "unknown")
NO_AUDIO = "no audio came"
# A shorter outage is only a first connection, or a lost packet or two.
_SHORTEST_OUTAGE_SECONDS = 1.0
# A title that returns within this time, as after a break or an outage, is still the same play.
_SAME_PLAY_SECONDS = 120


def label_name(label: Label) -> str:
    return label[1] or ("unsure" if label[0] == "music" else label[0])


def label_order(label: Label) -> tuple[int, bool, str]:
    return _STATE_ORDER.index(label[0]), not label[1], label[1]


class Station(NamedTuple):
    """A stream, and the time that a report on it covers.

    If that is `from_the_first` observation, it includes a play that was already under way then.
    """

    id: int
    daemon: str
    name: str
    start: float
    end: float
    from_the_first: bool = False


def streams(database: sqlite3.Connection, names: Sequence[str]) -> list[tuple[int, str, str]]:
    """The id, daemon and name of the streams with these names, or of all."""
    known = database.execute("SELECT * FROM streams ORDER BY name, daemon").fetchall()
    known_names = {name for _, _, name in known}
    for name in names:
        if name not in known_names:
            raise UsageError(f"the history has no stream {name!r}; {suggest(name, known_names)}")
    return [row for row in known if not names or row[2] in names]


def stations_with_plays(
    database: sqlite3.Connection, names: Sequence[str], start: float | None, end: float | None
) -> list[Station]:
    """Those with a play that starts between the bounds, which may be before the recorder saw any of their audio."""
    bounds = -math.inf if start is None else start, math.inf if end is None else end
    return [
        Station(number, daemon, name, *bounds)
        for number, daemon, name in streams(database, names)
        if any(plays.starting(database, number, *bounds))
    ]


def stations(
    database: sqlite3.Connection, names: Sequence[str], start: float | None, end: float | None
) -> list[Station]:
    """Where a bound is not given, it is the stream's first or last observation. The future is left out."""
    found = []
    for number, daemon, name in streams(database, names):
        if observed := store.observed(database, number):
            first, last = observed
            its_start = first if start is None else start
            its_end = last if end is None else min(end, max(last, time.time()))
            if its_start < its_end:
                found.append(Station(number, daemon, name, its_start, its_end, from_the_first=start is None))
    return found


def airtime(
    database: sqlite3.Connection, chosen: Sequence[Station], starts: Sequence[int], indices: Sequence[int] = ()
) -> dict[int, dict[Label, Array]]:
    """For each station and label, the seconds in each period. `starts` numbers each period's first quarter hour.

    With `indices`, each start begins a stretch of the period with that index, as dayparts have one in each day.
    """
    place = np.array(indices or range(len(starts)))
    count = int(place.max()) + 1
    first, stop = starts[0], math.ceil(max(station.end for station in chosen) / QUARTER)
    days = first // QUARTERS_A_DAY, (stop - 1) // QUARTERS_A_DAY
    period_of = (
        np.searchsorted(starts, np.arange(days[0] * QUARTERS_A_DAY, (days[1] + 1) * QUARTERS_A_DAY), "right") - 1
    )
    period_of[stop - days[0] * QUARTERS_A_DAY :] = -1
    by_day = np.append(place + 1, 0)[period_of].reshape(-1, QUARTERS_A_DAY)  # bin 0 takes what is out of range

    rows: dict[tuple[int, str, str], int] = {}  # by stream, state and genre
    sums = np.zeros((0, count + 1))
    for day, keys, seconds in _daily_airtime(database, {station.id for station in chosen}, *days):
        its_rows = np.array([rows.setdefault(key, len(rows)) for key in keys])
        if len(rows) > len(sums):
            sums = np.pad(sums, ((0, len(rows)), (0, 0)))
        bins = np.unique(day_bins := by_day[day - days[0]])
        sums[np.ix_(its_rows, bins)] += seconds @ (day_bins[:, None] == bins).astype(float)

    result: dict[int, dict[Label, Array]] = {station.id: {} for station in chosen}
    for (stream, state, genre), row in rows.items():
        if sums[row, 1:].any():
            result[stream][state, genre] = sums[row, 1:]
    for station in chosen:
        lengths = np.diff((np.array([*starts, stop]) * float(QUARTER)).clip(station.start, station.end))
        unknown = np.bincount(place, lengths) - sum(result[station.id].values())
        result[station.id][UNKNOWN] = np.where(unknown > 0.05, unknown, 0)
    return result


def _daily_airtime(
    database: sqlite3.Connection, streams: set[int], first_day: int, last_day: int
) -> Iterator[tuple[int, list[tuple[int, str, str]], Array]]:
    """A UTC day, its streams with their labels, and their seconds as (those, quarter hours). Open spans come last.

    One day at a time, since a year of many stations would take hundreds of megabytes.
    """
    among = f"stream IN ({', '.join(map(str, streams))})"
    query = f"SELECT stream, state, genre, seconds FROM airtime WHERE day = ? AND {among}"
    for day in range(first_day, last_day + 1):
        if stored := database.execute(query, (day,)).fetchall():
            seconds = np.frombuffer(b"".join([row[3] for row in stored]), "<f4")
            yield day, [row[:3] for row in stored], seconds.reshape(-1, QUARTERS_A_DAY)
    for (day, stream, state, genre), seconds in store.airtime_of(store.open_spans(database)).items():
        if stream in streams and first_day <= day <= last_day:
            yield day, [(stream, state, genre)], seconds[None]


def _earliest_start(database: sqlite3.Connection, station: Station) -> float:
    """No span that starts before this reaches into the station's time, so a search can use the index."""
    before = store.span_before(database, station.id, station.start), store.open_span(database, station.id)
    return min([station.start, *(span.start for span in before if span)])


def spans(database: sqlite3.Connection, station: Station) -> Iterator[Span]:
    """All of the station's time in order, with `unknown` where nothing was recorded."""
    query = "SELECT * FROM spans WHERE stream = ? AND start >= ? AND start < ? ORDER BY start"
    reached = station.start
    for row in database.execute(query, (station.id, _earliest_start(database, station), station.end)):
        span = Span(*row)
        span.start, span.end = max(span.start, station.start), min(span.end, station.end)
        if span.start > reached:
            yield Span(station.id, reached, span.start, *UNKNOWN)
        if span.start < span.end:
            yield span
            reached = span.end
    if reached < station.end:
        yield Span(station.id, reached, station.end, *UNKNOWN)


class Outage(NamedTuple):
    start: float
    end: float
    cause: str

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def is_brief(self) -> bool:
        """Too short to list for a reader."""
        return self.seconds < _SHORTEST_OUTAGE_SECONDS


def outages(database: sqlite3.Connection, station: Station) -> list[Outage]:
    """In order, and cut to the station's time. Spans that touch are one outage. An unrecorded cause is `NO_AUDIO`."""
    query = """
        SELECT start, end FROM spans
        WHERE stream = ? AND start >= ? AND start < ? AND state = 'outage' AND end > ?"""
    bounds = station.id, _earliest_start(database, station), station.end, station.start
    stretches: list[store.Stretch] = []
    for start, end in sorted(database.execute(query, bounds)):
        touches = stretches and start <= stretches[-1][1]
        stretches.append((stretches.pop()[0] if touches else start, end))
    return [
        Outage(max(start, station.start), min(end, station.end), cause or NO_AUDIO)
        for (start, end), cause in zip(stretches, causes.causes_of(database, station.id, stretches), strict=True)
    ]


def title_counts(database: sqlite3.Connection, station: Station) -> Counter[str]:
    """How often each title was played. Before the station's first play, as in format 1, the log's titles count."""
    counts: Counter[str] = Counter()
    first_play = math.inf
    if schema.has_plays(database):
        # As one JSON array, which takes half as long as a row for each play or a GROUP BY.
        query = """
            SELECT json_group_array(title) FROM plays WHERE stream = ? AND start >= ? AND start < ? AND title != ''"""
        since = -math.inf if station.from_the_first else station.start
        (titles,) = database.execute(query, (station.id, since, station.end)).fetchone()
        counts.update(json.loads(titles))
        query = "SELECT coalesce(min(start), ?) FROM plays WHERE stream = ?"
        (first_play,) = database.execute(query, (math.inf, station.id)).fetchone()
    query = """
        SELECT start, end, title FROM spans WHERE stream = ? AND start >= ? AND start < ? AND end <= ?
        AND state = 'music' AND title != '' ORDER BY start"""
    last_title, last_end = "", -math.inf
    for start, end, title in database.execute(
        query, (station.id, station.start, min(station.end, first_play), first_play)
    ):
        if title != last_title or start - last_end > _SAME_PLAY_SECONDS:
            counts[title] += 1
        last_title, last_end = title, end
    return counts
