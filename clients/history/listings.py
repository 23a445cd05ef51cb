"""The lists of outages and of the most played titles, as tables and CSV."""

import csv
import heapq
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo
from typing import TextIO

from ...common.pages import Table, counted
from ...common.text import cell, clock
from . import queries
from .periods import timestamp
from .queries import Outage, Station
from .report import station_names


def outages(database: sqlite3.Connection, stations: Sequence[Station]) -> dict[str, list[Outage]]:
    """By the station's name."""
    return dict(zip(station_names(stations), (queries.outages(database, each) for each in stations), strict=True))


def titles(database: sqlite3.Connection, stations: Sequence[Station]) -> Counter[str]:
    return total(queries.title_counts(database, station) for station in stations)


def total(title_counts: Iterable[Counter[str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for each in title_counts:
        counts.update(each)
    return counts


def outage_table(by_station: Mapping[str, Sequence[Outage]], zone: tzinfo | None, most: int | None = None) -> Table:
    """In order of time. Of more than `most`, the longest."""
    found = [(outage, name) for name, its_outages in by_station.items() for outage in its_outages]
    shown = every = [(outage, name) for outage, name in found if not outage.is_brief]
    length = clock(round(sum(outage.seconds for outage, _ in every)))
    note = f"{counted(len(every), 'outage')}, {length} in all." if every else "None."
    if most is not None and len(every) > most:
        shown = heapq.nlargest(most, every, key=lambda pair: pair[0].seconds)
        note += f" These are the {most} longest; genred report --outages lists them all."
    if brief := len(found) - len(every):
        note += f" Left out: {counted(brief, 'gap')} of under a second."
    rows = [
        [name, timestamp(outage.start, zone), outage.cause, clock(round(outage.seconds))]
        for outage, name in sorted(shown)
    ]
    first = 0 if len(by_station) > 1 else 1
    headings = ["stream", "start", "cause", "length"][first:]
    return Table("Outages", headings, [row[first:] for row in rows], len(headings) - 1, note)


def title_table(counts: Counter[str], most: int | None = None) -> Table:
    rows = [[title, str(count)] for title, count in counts.most_common(most)]
    note = f"{counted(len(counts), 'title')} in {counted(counts.total(), 'play')}."
    if len(rows) < len(counts):
        note += f" These are the first {len(rows)}; genred report --titles lists them all."
    return Table("Most played titles", ["title", "plays"], rows, note=note if rows else "No titles were recorded.")


def write_outages_csv(
    database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None, file: TextIO
) -> None:
    writer = csv.writer(file)
    writer.writerow(["daemon", "stream", "start", "seconds", "cause"])
    for station in stations:
        where = cell(station.daemon), cell(station.name)
        for outage in queries.outages(database, station):
            writer.writerow([*where, timestamp(outage.start, zone), f"{outage.seconds:.1f}", cell(outage.cause)])


def write_titles_csv(database: sqlite3.Connection, stations: Sequence[Station], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(["daemon", "stream", "title", "plays"])
    for station in stations:
        where = cell(station.daemon), cell(station.name)
        counts = queries.title_counts(database, station)
        writer.writerows((*where, cell(title), count) for title, count in counts.most_common())
