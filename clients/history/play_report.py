"""The list of plays, as text, CSV, JSON and HTML."""

import csv
import json
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any, TextIO

from ...common.figures import WIDTH, figure, figures, in_brief
from ...common.pages import Table, counted, note, write_page
from ...common.text import cell, clock, printable
from . import plays
from .periods import timestamp
from .plays import Play
from .queries import Station, label_name
from .report import station_names

_FIELDS = ["daemon", "stream", "start", "end", "seconds", "track", "genre", "confidence", "title", "cut", "model"]
_FIELDS += ["tempo", "energy", "valence"]
_DECIMALS = {"seconds": 1, "track": 0, "confidence": 3, "tempo": 1, "energy": 3, "valence": 3}
_HEADINGS = ["start", "title", "genre", "confidence", "length", "bpm", "energy", "valence"]
_STYLE = (
    "@media screen { .cards td:nth-child(2) { flex-basis: 100%; } .cards td:nth-child(2)::before { content: none; } }"
)


def _plays_of(database: sqlite3.Connection, station: Station) -> Iterator[Play]:
    return plays.starting(database, station.id, station.start, station.end, with_scores=False)


def _for_reading(play: Play, zone: tzinfo | None) -> tuple[str, str, str, str]:
    """The start, length, genre and confidence."""
    confidence = "" if play.confidence is None else f"{play.confidence:.0%}"
    length = clock(round(play.seconds))
    return timestamp(play.start, zone), length, label_name(("music", play.genre)), confidence


def text_lines(database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None) -> Iterator[str]:
    names = station_names(stations)
    width = max(map(len, names))
    genre_width = max(10, database.execute("SELECT coalesce(max(length(genre)), 0) FROM plays").fetchone()[0])
    for name, station in zip(names, stations, strict=True):
        for play in _plays_of(database, station):
            start, length, genre, confidence = _for_reading(play, zone)
            heard = f"{genre:<{genre_width}} {confidence:>4}  {in_brief(play):>{WIDTH}}"
            yield printable(f"{name:<{width}}  {start}  {length:>8}  {heard}  {play.title}".rstrip())


def write_html(
    database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None, path: Path, notes: Sequence[str]
) -> None:
    def row(play: Play) -> list[str]:
        start, length, genre, confidence = _for_reading(play, zone)
        return [start, play.title, genre, confidence, length, *figures(play)]

    parts = list(map(note, notes))
    for name, station in zip(station_names(stations), stations, strict=True):
        rows = list(map(row, _plays_of(database, station)))
        parts.append(Table(name, _HEADINGS, rows, text_columns=3, note=counted(len(rows), "play")).as_html())
    write_page(path, "genred plays", parts, _STYLE)


def _records(
    database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None
) -> Iterator[dict[str, str | float | None]]:
    for station in stations:
        for play in _plays_of(database, station):
            values: dict[str, Any] = vars(play) | {
                "daemon": station.daemon,
                "stream": station.name,
                "start": timestamp(play.start, zone),
                "end": timestamp(play.end, zone),
                "seconds": play.seconds,
                "genre": play.genre or None,
                "title": play.title or None,
            }
            for name, decimals in _DECIMALS.items():
                values[name] = values[name] and round(values[name], decimals)
            yield {name: values[name] for name in _FIELDS}


def json_lines(database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None) -> Iterator[str]:
    return map(json.dumps, _records(database, stations, zone))


def write_csv(database: sqlite3.Connection, stations: Sequence[Station], zone: tzinfo | None, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(_FIELDS)
    for record in _records(database, stations, zone):
        writer.writerow(
            cell(value) if isinstance(value, str) else figure(value, _DECIMALS.get(name, 0))
            for name, value in record.items()
        )
