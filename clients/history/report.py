"""Reports on the history, as tables and CSV."""

import csv
import io
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache
from itertools import compress, islice
from typing import TextIO, get_args

import numpy as np

from ...common.pages import Table, percent
from ...common.text import cell, clock, printable
from ...common.units import Array
from ...protocol import State
from ..colours import NOT_GENRES
from . import queries
from .periods import Period, local, periods, timestamp
from .queries import Label, Station, label_name, label_order
from .store import Span

_PERCENTS = np.array(["-", *(f"{tenths / 10:.1f}" for tenths in range(1001))], object)
_WHOLE_PERIOD = 0.99
_AUDIO = get_args(State)
_MAIN_GENRES = 3


def station_names(stations: Sequence[Station]) -> list[str]:
    """With the daemon's name only where it is needed."""
    counts = Counter(station.name for station in stations)
    return [station.name if counts[station.name] == 1 else f"{station.daemon}/{station.name}" for station in stations]


@dataclass(frozen=True)
class Shares:
    """`seconds` is (stations, periods, labels)."""

    stations: Sequence[Station]
    periods: list[str]
    labels: list[Label]
    seconds: Array

    @property
    def shares(self) -> Array:
        return np.asarray(self.seconds / np.maximum(self.seconds.sum(axis=-1, keepdims=True), 1e-9))

    @property
    def names(self) -> list[str]:
        """Of the labels. A user's genre may be called `speech` or `noise`."""
        return [f"{label[1]} (genre)" if label[1] in NOT_GENRES else label_name(label) for label in self.labels]

    @property
    def heard(self) -> Array:
        """The share of the whole report's time for which each station has audio."""
        start, end = extent(self.stations)
        return self.seconds_of(*_AUDIO) / (end - start)

    def partly_heard(self) -> list[str]:
        stations = zip(station_names(self.stations), self.heard.tolist(), strict=True)
        return [f"{name} ({heard:.1%})" for name, heard in stations if is_partial(heard)]

    def seconds_of(self, *states: str) -> Array:
        """For each station."""
        return np.asarray(self.seconds.sum(axis=1)[:, [state in states for state, _ in self.labels]].sum(axis=1))

    def states(self) -> dict[str, float]:
        """Each state's share of the audio of all the stations. Empty if there is none."""
        seconds = {state: float(self.seconds_of(state).sum()) for state in _AUDIO}
        return {state: part / sum(seconds.values()) for state, part in seconds.items() if part}

    def genres(self) -> dict[str, float]:
        """Each genre's share of the music of all the stations, the largest first."""
        parts = zip(self.labels, self.names, self.seconds.sum(axis=(0, 1)).tolist(), strict=True)
        music = Counter({name: seconds for (state, _), name, seconds in parts if state == "music" and seconds})
        return {name: seconds / music.total() for name, seconds in music.most_common()}

    def of_station(self, index: int) -> "Shares":
        """With only the labels that it has."""
        used = self.seconds[index].any(axis=0)
        labels = list(compress(self.labels, used))
        return Shares([self.stations[index]], self.periods, labels, self.seconds[index : index + 1, :, used])

    def summary(self) -> Table:
        totals, rows = self.totals(), []
        outages = totals.seconds_of("outage").tolist()
        for index, (name, heard) in enumerate(zip(station_names(self.stations), totals.heard.tolist(), strict=True)):
            own = totals.of_station(index)
            states = own.states()
            genres = ", ".join(f"{genre} ({share:.0%})" for genre, share in islice(own.genres().items(), _MAIN_GENRES))
            lost = clock(round(outages[index])) if outages[index] >= 1 else "<0:01" if outages[index] else "-"
            figures = [percent(states.get(state)) for state in _AUDIO]
            rows.append([name, coverage(heard), genres, *figures, lost])
        headings = ["stream", "heard", "main genres", *_AUDIO, "outage"]
        return Table("States as shares of what was heard, and genres of the music", headings, rows, 3)

    def totals(self) -> "Shares":
        return Shares(self.stations, ["total"], self.labels, self.seconds.sum(axis=1, keepdims=True))

    def table(self, title: str) -> Table:
        percents = _PERCENTS[np.where(self.seconds > 0, np.round(1000 * self.shares).astype(int) + 1, 0)].tolist()
        lengths, duration = self.seconds.sum(axis=-1).round().tolist(), cache(clock)
        rows = [
            [name, period, duration(length), *cells]
            for name, its_lengths, its_percents in zip(station_names(self.stations), lengths, percents, strict=True)
            for period, length, cells in zip(self.periods, its_lengths, its_percents, strict=True)
            if length
        ]
        return Table(title, ["stream", "period", "length", *self.names], rows, text_columns=2)

    def write_csv(self, file: TextIO) -> None:
        """Each text is quoted once, since a report may have a million rows that repeat a few."""
        csv.writer(file).writerow(["daemon", "stream", "period", "state", "genre", "seconds", "share"])
        periods = [_csv_cells(period) for period in self.periods]
        labels = [_csv_cells(*label) for label in self.labels]
        for station, seconds, shares in zip(self.stations, self.seconds, self.shares, strict=True):
            where, used = _csv_cells(station.daemon, station.name), np.nonzero(seconds)
            values = zip(*(part.tolist() for part in (*used, seconds[used], shares[used])), strict=True)
            lines = [f"{where},{periods[p]},{labels[n]},{length:.1f},{share:.4f}\r\n" for p, n, length, share in values]
            file.write("".join(lines))


def _csv_cells(*texts: str) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(cell, texts))
    return line.getvalue()


def is_partial(heard: float) -> bool:
    return round(heard, 3) < _WHOLE_PERIOD


def coverage(heard: float) -> str:
    if is_partial(heard):
        return f"in part, {heard:.1%}" if heard else "not at all"
    return "throughout" if round(heard, 3) >= 1 else percent(heard)


def extent(stations: Sequence[Station]) -> tuple[float, float]:
    return min(each.start for each in stations), max(each.end for each in stations)


def when(stations: Sequence[Station], zone: tzinfo | None) -> str:
    start, end = (local(time, zone) for time in extent(stations))
    return f"from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}, in {zone or 'local time'}"


def left_out(database: sqlite3.Connection, names: Sequence[str], shown: Sequence[Station]) -> list[str]:
    """The streams that were asked for and have nothing to show."""
    asked = [Station(*row, 0, 0) for row in queries.streams(database, names)]
    ids = {station.id for station in shown}
    return [name for name, station in zip(station_names(asked), asked, strict=True) if station.id not in ids]


def shares_of(database: sqlite3.Connection, stations: Sequence[Station], by: Period, zone: tzinfo | None) -> Shares:
    names, starts, indices = periods(*extent(stations), by, zone)
    airtime = queries.airtime(database, stations, starts, indices)
    labels = sorted({label for by_label in airtime.values() for label in by_label}, key=label_order)
    seconds = np.zeros((len(stations), len(labels), len(names)))
    for its_seconds, station in zip(seconds, stations, strict=True):
        for label, sums in airtime[station.id].items():
            its_seconds[labels.index(label), : len(sums)] = sums  # the day's last periods may not have come
    return Shares(stations, names, labels, seconds.transpose(0, 2, 1))


def _log(
    database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None
) -> Iterator[tuple[Station, str, Span]]:
    for station in stations:
        for span in queries.spans(database, station):
            yield station, timestamp(span.start, zone), span


def log_lines(database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None) -> Iterator[str]:
    names = dict(zip(stations, station_names(stations), strict=True))
    width = max(map(len, names.values()))
    for station, start, span in _log(database, stations, zone):
        length, label = clock(round(span.end - span.start)), label_name((span.state, span.genre))
        yield printable(f"{names[station]:<{width}}  {start}  {length:>8}  {label:<10}  {span.title}".rstrip())


def write_log_csv(database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(["daemon", "stream", "start", "seconds", "state", "genre", "title"])
    for station, start, span in _log(database, stations, zone):
        seconds = f"{span.end - span.start:.1f}"
        writer.writerow(
            [cell(station.daemon), cell(station.name), start, seconds, span.state, cell(span.genre), cell(span.title)]
        )
