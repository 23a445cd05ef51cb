"""The HTML airtime report: a summary of all the stations, then of each, then the shares by period."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np

from ...common.pages import counted, html_name, html_text, note, write_page
from ..colours import Palette
from . import charts, listings, queries
from .periods import Period
from .queries import UNKNOWN, Outage
from .report import Shares, is_partial, shares_of, station_names, when

# What keeps a page of many stations quick to open. The page says what these leave out.
_MOST_PERIOD_ROWS, _MOST_OUTAGES = 3500, 200
_FEW_OUTAGES, _MOST_TITLES = 10, 10
_MOST_TICKS = 5
_STYLE = """
nav { margin: 1rem 0; font-size: .9em; } nav a { display: inline-block; margin: 0 .9em .3em 0; }
section + section { break-before: page; }
.partial { background: #fff3cd; border-left: 4px solid #b58100; padding: .3em .6em; }
"""


def write_report(
    path: Path, database: sqlite3.Connection, shares: Shares, by: Period, zone: tzinfo | None, notes: Sequence[str]
) -> None:
    stations, totals = shares.stations, shares.totals()
    names = station_names(stations)
    colours = Palette().colours([*shares.names, "unknown"])
    average_days = shares_of(database, stations, "hour of the day", zone)
    outages = listings.outages(database, stations)
    titles = [queries.title_counts(database, station) for station in stations]

    parts = [f"<p>{counted(len(stations), 'station')}, {html_text(when(stations, zone))}.</p>", *map(note, notes)]
    if len(stations) > 1:
        parts += ["<section><h2>All stations</h2>", *_music(totals, colours), totals.summary().as_html()]
        parts += [_lists(outages, listings.total(titles), zone, _FEW_OUTAGES), _links(names), "</section>"]
    most_outages = max(_FEW_OUTAGES, _MOST_OUTAGES // len(stations))
    for index, (name, heard) in enumerate(zip(names, totals.heard.tolist(), strict=True)):
        parts.append(f"<section id=station-{index}><h2>{html_text(name)}</h2>")
        if is_partial(heard):
            parts.append(f"<p class=partial>{_part_heard(heard)}</p>")
        if heard:
            parts += [*_music(totals.of_station(index), colours), _average_day(average_days.of_station(index), colours)]
        parts += [_lists({name: outages[name]}, titles[index], zone, most_outages), "</section>"]
    parts += ["<h2 id=shares>Share of airtime</h2>", totals.table("The whole period, %").as_html()]
    if len(shares.periods) > 1:
        parts += _by_period(shares, by, colours)
    write_page(path, "genred airtime", parts, charts.STYLE + _STYLE)


def _part_heard(heard: float) -> str:
    if not heard:
        return "Not heard in this period."
    return f"Heard for {heard:.1%} of the period. The shares here are of that part."


def _links(names: Sequence[str]) -> str:
    links = "".join(f"<a href=#station-{index}>{html_name(name)}</a>" for index, name in enumerate(names))
    return f"<nav>{links}<a href=#shares>Share of airtime</a></nav>"


def _music(totals: Shares, colours: Mapping[str, str]) -> Iterator[str]:
    if states := totals.states():
        shares = ", ".join(
            f"<strong>{share:.1%}</strong> {state}" for state, share in ({"music": 0, "speech": 0} | states).items()
        )
        yield f"<p class=lead>Of {_length(float(totals.seconds_of(*states).sum()))} heard: {shares}.</p>"
    if genres := totals.genres():
        yield f"<figure><h3>Genres, as shares of the music</h3>{charts.bars(genres, colours)}</figure>"


def _length(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 3600 else f"{seconds / 60:.1f} minutes"


def _average_day(station: Shares, colours: Mapping[str, str]) -> str:
    """Of the time that was observed, so that a missed day does not dent every hour."""
    observed = [label != UNKNOWN for label in station.labels]
    seconds = station.seconds[0][:, observed]
    hours = seconds.sum(axis=1, keepdims=True)
    shares = np.hstack([seconds / np.maximum(hours, 1e-9), hours == 0])
    names = [*(name for name, kept in zip(station.names, observed, strict=True) if kept), "unknown"]
    return charts.columns("An average day, by the hour", names, shares, colours, charts.axis(station.periods[::4]))


def _lists(outages: Mapping[str, Sequence[Outage]], titles: Counter[str], zone: tzinfo | None, most: int) -> str:
    return listings.outage_table(outages, zone, most).as_html() + listings.title_table(titles, _MOST_TITLES).as_html()


def _by_period(shares: Shares, by: Period, colours: Mapping[str, str]) -> Iterator[str]:
    yield f"<h2>By {by}</h2>"
    rows = int(np.count_nonzero(shares.seconds.any(axis=-1)))
    if rows > _MOST_PERIOD_ROWS:
        yield note(
            f"The tables by {by} are left out, as they have {rows:,} rows and a page takes {_MOST_PERIOD_ROWS:,}. "
            "Get them with --csv, or narrow the report with --stream, --from and --to."
        )
    many = len(shares.periods) > _MOST_TICKS
    across = charts.axis([shares.periods[0], shares.periods[-1]] if many else shares.periods, only_ends=many)
    for index, name in enumerate(station_names(shares.stations)):
        own = shares.of_station(index)
        yield charts.columns(name, own.names, own.shares[0], colours, across)
        if rows <= _MOST_PERIOD_ROWS:
            table = own.table(f"Share of airtime by {by}, %")
            without_name = [row[1:] for row in table.rows]
            yield table._replace(headings=table.headings[1:], rows=without_name, text_columns=1).as_html()
