"""Recordings filed under their broadcast time."""

from collections import Counter
from datetime import datetime

import numpy as np
import pytest

from genred.clients.history.recorder import recording
from genred.common.units import RATE
from support.history import broadcast, log, played, record, spans, track
from support.music import music
from support.processes import LIGHT, genred, json_lines, refusal
from support.sound import write

AT, START = "2024-10-04 02:00", 1_728_000_000
BERLIN = ["--tz", "Europe/Berlin"]
SHOW = [("chamber", 40), ("silence", 10), ("garage", 40)]


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    """In five files, none of which ends on a hop."""
    audio = np.concatenate([music("chamber", 40), np.zeros(10 * RATE), music("garage", 40)])
    folder, parts = tmp_path_factory.mktemp("show"), np.split(audio, (np.arange(1, 5) * 17.4 * RATE).astype(int))
    return [write(folder / f"{number}.wav", part) for number, part in enumerate(parts)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def file(show, small_model, path):
    call = ["record", "--db", path, "--file", *show, "--at", AT, *BERLIN, "--model", small_model]
    return lambda stream="radio": genred(*call, "--stream", stream)


def about(parts):
    return [(label, pytest.approx(seconds, abs=2)) for label, seconds in parts]


def test_files_follow_on_with_nothing_lost_and_are_filed_once(file, path):
    first = file()
    assert "(a new station): filed 1:30 and 2 plays, from 2024-10-04 02:00:00+02:00" in first.stdout
    assert (first.stderr, spans(path)) == ("", about(SHOW))
    before = log(path), played(path)
    assert (before[0][0].start, before[0][-1].end) == (START, START + 90)
    again = file()
    assert "filed 0:00 and 0 plays" in again.stdout
    assert "1:30 of the recording's 1:30 was not filed" in again.stderr
    assert (log(path), played(path)) == before


def test_it_fills_an_outage_and_unknown_time_and_counts_no_play_twice(file, path):
    parts = [("jazz", 45), ("outage", 32), ("unseen", 23), ("pop", 10), ("speech", 10)]
    record(path, [*broadcast(START - 20, parts), track(START - 20, 0, 45, "jazz", cut="outage")])
    result = file()
    assert result.stdout.startswith("host/radio: filed 0:55 and 1 play,")
    assert "0:25 from 2024-10-04 02:00:00+02:00, 0:10 from 2024-10-04 02:01:20+02:00" in result.stderr
    assert spans(path) == about([("chamber", 60), *SHOW[1:], ("speech", 10)])
    assert [(play.genre, play.seconds) for play in played(path)] == about([("chamber", 60), SHOW[2]])


@pytest.mark.parametrize("order", ["ab", "ba", "aw", "bw", "abw"])
def test_a_song_across_two_files_is_one_play(order, small_model, path, tmp_path):
    audio = np.concatenate([music("chamber", 70), np.zeros(10 * RATE), music("garage", 30)])
    seam = 35 * RATE - 1000  # the first file's last hop is not whole
    files = {"a": (audio[:seam], AT), "b": (audio[seam:], f"{AT}:35"), "w": (audio, AT)}
    for samples, at in map(files.get, order):
        call = ["--file", write(tmp_path / "part.wav", samples), "--at", at, *BERLIN, "--model", small_model]
        result = genred("record", "--db", path, "--stream", "radio", *call)
    assert spans(path) == about([("chamber", 70), ("silence", 10), ("garage", 30)])
    assert [(play.genre, play.seconds) for play in played(path)] == about([("chamber", 70), ("garage", 30)])
    assert order == "abw" or result.stdout.endswith("; extended 1 already there\n")


def test_the_totals_are_those_of_classify(small_model, path, tmp_path):
    pause = np.zeros(8 * RATE)
    parts = music("chamber", 40), pause, music("dance", 12), pause, music("garage", 30), pause[: 3 * RATE]
    show = [write(tmp_path / "show.wav", np.concatenate(parts)), "--model", small_model]
    genred("record", "--db", path, "--stream", "radio", "--at", AT, "--file", *show)
    (line,) = json_lines(genred("classify", "--tracks", "--json", *show))
    booked = Counter()
    for label, seconds in spans(path):
        booked[label] += seconds
    assert booked == {total["genre"] or total["state"]: total["seconds"] for total in line["totals"]}
    assert [label for label, _ in spans(path)][:5] == ["chamber", "silence", "music", "silence", "garage"]


def test_plays_have_their_tempo_energy_and_valence(file, path):
    file()
    chamber, garage = played(path)
    assert (chamber.tempo, garage.tempo) == pytest.approx((106, 147), abs=2)
    assert 0 < chamber.energy < garage.energy - 0.2 < 0.8
    assert 0.5 < min(chamber.valence, garage.valence) <= max(chamber.valence, garage.valence) < 1  # in major keys


def test_a_play_keeps_the_title_that_was_heard_live(file, path):
    record(path, broadcast(START, [("jazz", 30)], title="A - B"))
    file()
    assert [(play.genre, play.title) for play in played(path)] == [("chamber", "A - B"), ("garage", "")]


@pytest.mark.parametrize("heard_until", [-8, 48, 120])
def test_beside_a_live_recorder_whose_outage_is_still_open(heard_until, file, path):
    events = broadcast(START - 30, [("jazz", 10), ("outage", 160), ("pop", 10)])
    with recording(path, None) as recorder:
        recorder.update([event for event in events if event.time <= START + heard_until])
        recorder.commit()
        recorder.update([event for event in events if event.time > START + heard_until])
        file()
    assert spans(path) == about([("jazz", 10), ("outage", 20), *SHOW, ("outage", 50), ("pop", 10)])


def test_a_stream_of_two_daemons_has_to_be_named(file, show, path):
    record(path, [track(0, 0, 30, "jazz", daemon=daemon) for daemon in ("east", "west")])
    call = ["record", "--db", path, "--file", show[0], "--at", AT, *LIGHT]
    assert "--stream east/radio or west/radio" in refusal(*call, "--stream", "radio", code=2)
    assert file("west/radio").stdout.startswith("west/radio: filed 1:30")


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ("2024-10-04", "not a date and a time of day"),
        ("04/10/2024 06:00", "not a date and a time of day"),
        ("2024-03-31 02:30", "did not happen in Europe/Berlin"),
        ("2024-10-27 02:30", 'write "2024-10-27 02:30:00+02:00" for the first, or "2024-10-27 02:30:00+01:00"'),
        ("2924-10-04 06:00", "in the future"),
        ("1024-10-04 06:00", "years ago"),
    ],
)
def test_a_wrong_or_ambiguous_time(at, message, show, path):
    assert message in refusal("record", "--db", path, "--file", *show, "--stream", "radio", "--at", at, *BERLIN, code=2)


def test_a_failure_files_nothing(show, path, tmp_path):
    call = ["record", "--db", path, "--stream", "radio", *LIGHT, "--file", *show]
    for bad in (tmp_path / "absent.mp3", write(tmp_path / "notes.mp3", b"not audio" * 99)):
        assert str(bad) in refusal(*call, bad, "--at", AT, code=1)
    assert "would end in the future" in refusal(*call, "--at", datetime.now().isoformat(), code=2)
    assert "not a stream name" in refusal(*call[:4], "a b", *call[5:], "--at", AT, code=2)
    assert list(tmp_path.glob("history*")) == []
    assert "its start" in refusal(*call, code=2)
    assert "name it with --file" in refusal("record", "--db", path, "--at", AT, code=2)
