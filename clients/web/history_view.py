"""What the page shows of the history: every station's ribbon, and one station's timeline, outages and plays."""

import math
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.excerpts import find_excerpt
from ...errors import GenredError
from ..history import browsing, queries, schema, store
from ..history.correcting import corrected_genres
from ..history.plays import Play
from ..history.store import QUARTER, Span, Stretch, open_history
from .cards import RIBBON_SECONDS, Ribbon

_CARD_PARTS = 96
_TIMELINE_PARTS = 600
_MOST_OUTAGES = 200
# What the recorder has yet to commit is not unknown time.
_RECORDER_LAG_SECONDS = 5.0


class NotRecordedError(GenredError):
    """The history has no such station, play or excerpt."""


class StationName(NamedTuple):
    daemon: str
    stream: str


@dataclass(frozen=True)
class HistoryView:
    """`keep` is the folder of excerpts, and `names` are the overview's streams, if not all.

    Each answer lists its `labels`, for the caller to colour.
    """

    path: Path
    keep: Path | None = None
    names: Sequence[str] = ()

    def overview(self, hours: int) -> dict[str, Any]:
        """Each station's ribbon over the last `hours`, or over as long as a live ribbon covers if that is 0."""
        now = time.time()
        start = (now - 3600 * hours) // QUARTER * QUARTER if hours else now - RIBBON_SECONDS
        with open_history(self.path) as database:
            known = queries.stations(database, (), start, now)
            stations = [station for station in known if not self.names or station.name in self.names]
            summaries = _from_airtime(database, stations) if hours else _from_spans(database, stations)
            streams = [
                {
                    "daemon": station.daemon,
                    "stream": station.name,
                    "last": (store.observed(database, station.id) or (None, None))[1],
                    "ribbon": ribbon,
                    "shares": _shares(seconds),
                    "marks": _marks(_outages(database, station), (now - start) / _CARD_PARTS),
                }
                for station, (ribbon, seconds) in zip(stations, summaries, strict=True)
            ]
        return {"streams": streams, "labels": {"outage", *(label for _, seconds in summaries for label in seconds)}}

    def station(self, name: StationName, start: float, end: float) -> dict[str, Any]:
        """The period is narrowed to the time since the station was first heard, up to now."""
        with open_history(self.path) as database:
            stream = require_stream(database, name)
            first, last = store.observed(database, stream) or (start, start)
            now = last if time.time() < last + _RECORDER_LAG_SECONDS else time.time()
            station = queries.Station(stream, *name, max(start, first), min(end, now))
            spans = list(queries.spans(database, station)) if station.start < station.end else []
            outages = _outages(database, station) if spans else []
        seconds = _seconds(spans)
        return {
            "start": station.start,
            "end": station.end,
            "first": first,
            "last": last,
            "ribbon": _ribbon(spans, _TIMELINE_PARTS),
            "marks": _marks(outages, (station.end - station.start) / _TIMELINE_PARTS),
            "seconds": seconds.most_common(),
            "outages": [outage._asdict() for outage in reversed(outages[-_MOST_OUTAGES:])],
            "outage_count": len(outages),
            "labels": {"outage", *seconds},
        }

    def plays(self, name: StationName, start: float, end: float, search: str, most: int) -> dict[str, Any]:
        """`genres` are those to offer for a correction: the models' and the person's own."""
        with open_history(self.path) as database:
            stream = require_stream(database, name)
            found = browsing.latest_plays(database, stream, start, end, search=search, most=most + 1)
            genres = {*corrected_genres(database), *(genre for play in found for genre in (play.genre, *play.scores))}
            has_plays = schema.has_plays(database)
        return {
            "plays": [self._describe(name, play) for play in found[:most]],
            "more": len(found) > most,
            "has_plays": has_plays,
            "genres": sorted(genres - {""}),
            "labels": {genre or "unsure" for genre in genres},
        }

    def excerpt(self, name: StationName, at: float) -> Path:
        with open_history(self.path) as database:
            play = require_play(database, name, at)
        if not (excerpt := self.excerpt_of(name, play)):
            raise NotRecordedError("this play has no excerpt")
        return excerpt

    def excerpt_of(self, name: StationName, play: Play) -> Path | None:
        return self.keep and find_excerpt(self.keep, *name, play.start, play.end)

    def _describe(self, name: StationName, play: Play) -> dict[str, Any]:
        shown = ("start", "end", "title", "genre", "confidence", "tempo", "energy", "corrected_from")
        return {field: getattr(play, field) for field in shown} | {"excerpt": bool(self.excerpt_of(name, play))}


def require_stream(database: sqlite3.Connection, name: StationName) -> int:
    if (stream := browsing.find_stream(database, *name)) is None:
        raise NotRecordedError("the history has nothing of this station")
    return stream


def require_play(database: sqlite3.Connection, name: StationName, at: float) -> Play:
    if not (play := browsing.play_at(database, require_stream(database, name), at)):
        raise NotRecordedError("the history has no play at that time")
    return play


_Summary = tuple[Ribbon, Counter[str]]
"""A ribbon, and the seconds of each label."""


def _from_spans(database: sqlite3.Connection, stations: list[queries.Station]) -> list[_Summary]:
    logs = (list(queries.spans(database, station)) for station in stations)
    return [(_ribbon(spans, _CARD_PARTS), _seconds(spans)) for spans in logs]


def _from_airtime(database: sqlite3.Connection, stations: list[queries.Station]) -> list[_Summary]:
    """From the sums for each quarter hour, since a week of every station's spans is slow to read."""
    if not stations:
        return []
    first, stop = int(stations[0].start // QUARTER), math.ceil(stations[0].end / QUARTER)
    starts = range(first, stop, max(1, round((stop - first) / _CARD_PARTS)))
    airtime = queries.airtime(database, stations, starts)
    summaries = []
    for station in stations:
        labels = list(map(queries.label_name, airtime[station.id]))
        seconds = np.array(list(airtime[station.id].values()))
        commonest = zip(starts, seconds.argmax(axis=0), strict=True)
        ribbon = _without_repeats((start * QUARTER, labels[index]) for start, index in commonest)
        summaries.append((ribbon, _totals(zip(labels, seconds.sum(axis=1).tolist(), strict=True))))
    return summaries


def _label(span: Span) -> str:
    return queries.label_name((span.state, span.genre))


def _seconds(spans: Iterable[Span]) -> Counter[str]:
    return _totals((_label(span), span.seconds) for span in spans)


def _totals(parts: Iterable[tuple[str, float]]) -> Counter[str]:
    seconds: defaultdict[str, float] = defaultdict(float)
    for label, length in parts:
        seconds[label] += length
    return Counter(seconds)


def _shares(seconds: Counter[str]) -> list[tuple[str, float]]:
    return [(label, round(part / seconds.total(), 4)) for label, part in seconds.most_common() if part]


def _ribbon(spans: list[Span], parts: int) -> Ribbon:
    """Every change of label; or if there are too many, the commonest label in each of `parts` equal steps."""
    exact = _without_repeats((span.start, _label(span)) for span in spans)
    if len(exact) <= parts:
        return exact
    edges = np.linspace(spans[0].start, spans[-1].end, parts + 1)
    times, labels = [*(start for start, _ in exact), spans[-1].end], np.array([label for _, label in exact])
    names = np.unique(labels)
    so_far = [np.interp(edges, times, np.cumsum([0, *np.diff(times) * (labels == name)])) for name in names]
    return _without_repeats(zip(edges[:-1].tolist(), names[np.diff(so_far).argmax(axis=0)].tolist(), strict=True))


def _without_repeats(parts: Iterable[tuple[float, str]]) -> Ribbon:
    ribbon: Ribbon = []
    for start, label in parts:
        if not ribbon or ribbon[-1][1] != label:
            ribbon.append((start, label))
    return ribbon


def _outages(database: sqlite3.Connection, station: queries.Station) -> list[queries.Outage]:
    return [outage for outage in browsing.whole_outages(database, station) if not outage.is_brief]


def _marks(outages: list[queries.Outage], step: float) -> list[Stretch]:
    """Outages to draw over a ribbon, however short. Those that a screen could not tell apart are one."""
    marks: list[Stretch] = []
    for start, end, _ in outages:
        if marks and start - marks[-1][1] < step / 2:
            start = marks.pop()[0]
        marks.append((start, end))
    return marks
