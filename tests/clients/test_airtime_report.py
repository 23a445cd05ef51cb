import csv
import io
import re
import sqlite3
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from genred.clients.history import queries, report, store
from support.history import broadcast, in_order, record, track
from support.processes import genred, refusal
from support.reports import history

HOUR = 3600
START = 1_767_225_600  # 2026-01-01 00:00 UTC


def run(path, *options):
    return genred("report", "--db", path, "--tz", "UTC", *options)


def rows(path, *options):
    return list(csv.DictReader(io.StringIO(run(path, "--csv", *options).stdout)))


def hours(path, *options):
    return {row["period"]: float(row["seconds"]) / HOUR for row in rows(path, *options)}


def page_text(path, *options):
    run(path, "--html", path.with_suffix(".html"), *options)
    body = path.with_suffix(".html").read_text().partition("</style>")[2]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


@pytest.fixture
def stations(tmp_path):
    whole = [
        (START, 3 * HOUR, "rock", "A - B"),
        (START + 3 * HOUR, HOUR, "jazz", "=C"),
        (START + 4 * HOUR, 60, "outage", ""),
        (START + 4 * HOUR + 60, 3 * HOUR - 60, "speech", ""),
        (START + 7 * HOUR, HOUR, "rock", "A - B"),
    ]
    late, gone = [(START + 6 * HOUR, 2 * HOUR, "polka", "")], [(START - 99 * HOUR, HOUR, "rock", "")]
    return history(tmp_path / "history.db", {"whole": whole, "late": late, "gone": gone})


@pytest.mark.parametrize(
    ("zone", "sunday", "weeks", "extra"),
    [
        ("Europe/Berlin", (2025, 10, 26), ("2025-W43", "2025-W44"), 1),
        ("Europe/Berlin", (2025, 3, 30), ("2025-W13", "2025-W14"), -1),
        ("Australia/Lord_Howe", (2025, 4, 6), ("2025-W14", "2025-W15"), 0.5),
        ("America/Havana", (2025, 3, 9), ("2025-W10", "2025-W11"), -1),
        ("Asia/Kathmandu", (2024, 12, 29), ("2024-W52", "2025-W01"), 0),
    ],
)
def test_weeks_and_dayparts_follow_the_clock(zone, sunday, weeks, extra, tmp_path):
    start = datetime(*sunday, tzinfo=ZoneInfo(zone)).timestamp()
    path = history(tmp_path / "history.db", {"radio": [(start, (48 + extra) * HOUR, "rock", "")]})
    assert hours(path, "--by", "week", "--tz", zone) == dict(zip(weeks, (24 + extra, 24), strict=True))
    assert hours(path, "--by", "daypart", "--tz", zone) == {
        "night 00-06": 12 + extra,
        "morning 06-10": 8,
        "midday 10-15": 10,
        "afternoon 15-19": 8,
        "evening 19-24": 10,
    }


def test_weeks_and_dayparts_as_text_and_as_a_page(stations):
    call = ["--stream", "whole", "--by", "daypart"]
    assert re.search(r"whole +morning 06-10 +2:00:00 +- +50.0 +50.0", run(stations, *call).stdout)
    assert "morning 06-10 2:00:00 - 50.0 50.0" in page_text(stations, *call)
    assert re.search(r"gone +2025-W52 +1:00:00", run(stations, "--by", "week").stdout)
    assert "2025-W52 1:00:00 100.0" in page_text(stations, "--by", "week")


def test_the_average_day_adds_up_each_hour_of_the_clock(tmp_path):
    parts = [(START + 7 * HOUR, HOUR, "rock", ""), (START + 31 * HOUR, HOUR / 2, "speech", "")]
    with store.open_history(history(tmp_path / "history.db", {"radio": parts})) as database:
        chosen = queries.stations(database, (), None, None)
        day = report.shares_of(database, chosen, "hour of the day", ZoneInfo("Europe/Berlin"))
    assert (day.names, day.periods[8]) == (["rock", "speech", "unknown"], "08:00")
    assert day.seconds[0, 7:10].tolist() == [[0, 0, HOUR], [HOUR, HOUR / 2, 0], [0, 0, HOUR]]


def test_the_summary_opens_the_report(stations):
    lines = run(stations, "--from", "2026-01-01").stdout.splitlines()
    assert [re.split("  +", line) for line in lines[2:4]] == [
        ["late", "in part, 25.0%", "polka (100%)", "100.0%", "-", "-", "-", "-"],
        ["whole", "99.8%", "rock (80%), jazz (20%)", "62.6%", "37.4%", "-", "-", "1:00"],
    ]
    text = page_text(stations, "--from", "2026-01-01")
    assert "Of 10.0 hours heard: 70.1% music, 29.9% speech." in text
    assert "shares of the music rock 57.1% polka 28.6% jazz 14.3%" in text
    assert "late Heard for 25.0% of the period." in text
    assert f"whole 2026-01-01 04:00:00+00:00 {queries.NO_AUDIO} 1:00" in text
    assert "title plays A - B 2 =C 1" in text
    assert text.count("An average day") == 2


def test_no_station_is_dropped_without_a_word(stations):
    assert run(stations, "--from", "2026-01-01", "--csv").stderr.splitlines() == [
        "Left out, with nothing in this period: gone",
        "Heard for part of the period: late (25.0%)",
    ]
    assert "nothing in this period: gone" in page_text(stations, "--from", "2026-01-01")
    assert "no plays in this period: gone" in page_text(stations, "--from", "2026-01-01", "--plays")
    assert "gone Not heard in this period." in page_text(stations, "--from", "2026-01-01", "--to", "2026-01-01")


def test_a_page_says_which_rows_it_leaves_out(tmp_path):
    parts = [(START + 20 * HOUR * n, n + 1, "outage", "") for n in range(201)]
    text = page_text(history(tmp_path / "history.db", {"radio": parts}), "--by", "hour")
    assert "201 outages, 5:38:21 in all. These are the 200 longest" in text
    assert "2026-01-01 00:00:00" not in text
    assert "The tables by hour are left out, as they have 4,001 rows" in text


def test_the_lists_of_outages_and_titles(stations):
    (outage,) = rows(stations, "--outages", "--from", "2026-01-01T04:00:20")
    assert list(outage.values()) == ["host", "whole", "2026-01-01 04:00:20+00:00", "40.0", queries.NO_AUDIO]
    assert [(row["title"], row["plays"]) for row in rows(stations, "--titles")] == [("A - B", "2"), ("'=C", "1")]
    assert run(stations, "--titles").stdout.splitlines()[2:] == ["A - B      2", "=C         1", "2 titles in 3 plays."]
    assert run(stations, "--outages", "--stream", "late").stdout == "Outages\nNone.\n"
    assert "choose one" in refusal("report", "--db", stations, "--outages", "--titles", code=2)
    assert "text or --csv" in refusal("report", "--db", stations, "--titles", "--html", "x.html", code=2)


def test_a_song_that_was_under_way_when_recording_began_has_its_title_counted(tmp_path):
    seen = broadcast(START, [("unseen", 10), ("jazz", 50), ("speech", 20)], "A - B")
    path = record(tmp_path / "history.db", in_order(*seen, track(START, 0, 60, "jazz", title="A - B")))
    assert [(row["title"], row["plays"]) for row in rows(path, "--titles")] == [("A - B", "1")]
    assert rows(path, "--titles", "--from", "2026-01-01T00:00:05") == []


def test_an_outage_has_the_cause_that_the_daemon_gave(tmp_path):
    events = broadcast(START, [("jazz", 5), ("outage", 20), ("jazz", 5)])
    for event in events:
        if event.kind == "status":
            event.detail = "HTTP 404"
    (outage,) = rows(record(tmp_path / "history.db", events), "--outages")
    assert (outage["seconds"], outage["cause"]) == ("20.0", "HTTP 404")


def test_format_1_counts_the_titles_of_its_log(tmp_path):
    parts = [
        ("rock", 9, "A"),
        ("jazz", 9, "A"),
        ("speech", 9, "A"),
        ("rock", 9, "A"),
        ("rock", 9, "B"),
        ("rock", 9, "A"),
    ]
    path = record(tmp_path / "history.db", broadcast(START, [*parts, ("outage", 8)]))
    with closing(sqlite3.connect(path)) as database:
        database.executescript("DROP TABLE plays; DROP TABLE IF EXISTS causes; PRAGMA user_version = 1")
    assert "title plays A 2 B 1" in page_text(path)


def test_a_genre_with_a_states_name_is_told_from_the_state(tmp_path):
    path = history(tmp_path / "history.db", {"radio": [(START, 60, "unknown", ""), (START + 120, 60, "rock", "")]})
    assert re.search(r"rock +unknown \(genre\) +unknown\n.* 33.3 +33.3 +33.3", run(path).stdout)


def test_a_quick_first_connection_is_counted_and_not_listed(tmp_path):
    path = tmp_path / "history.db"
    with store.open_history(path, write=True) as database, database:
        stream = store.stream_id(database, "host", "radio")
        parts = [(0, 0.4, "outage"), (0.4, 60, "speech")]
        store.add_closed_spans(database, [store.Span(stream, START + a, START + b, state) for a, b, state in parts])
    assert run(path, "--outages").stdout == "Outages\nNone. Left out: 1 gap of under a second.\n"
    assert [row["seconds"] for row in rows(path, "--outages")] == ["0.4"]
    assert run(path).stdout.splitlines()[2].endswith(" <0:01")


def test_the_csv_of_shares_quotes_names_and_defuses_formulas(tmp_path):
    path = history(tmp_path / "history.db", {"-radio": [(START, 900, 'folk, "world"', "")]})
    (row,) = rows(path)
    assert (row["stream"], row["genre"], row["seconds"], row["share"]) == (
        "'-radio",
        'folk, "world"',
        "900.0",
        "1.0000",
    )
