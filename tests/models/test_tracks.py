"""Tracks found in audio."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genred.audio.filters import band_limit
from genred.common.units import HOP, RATE
from genred.models import Classifier, Listening, bundled_models, load_model
from genred.models.listener import Listener
from genred.models.pipeline import listen
from support.models import model_named
from support.music import music
from support.needs import data
from support.processes import ANY_PORT, genred, json_lines
from support.sound import real, write


def crossfaded(*sounds, seconds=2):
    ramp, joined = np.linspace(0, 1, seconds * RATE), sounds[0]
    for sound in sounds[1:]:
        overlap = joined[-len(ramp) :] * ramp[::-1] + sound[: len(ramp)] * ramp
        joined = np.concatenate((joined[: -len(ramp)], overlap, sound[len(ramp) :]))
    return joined.astype(np.float32)


def three_pieces():
    """They change at 45 and 88 s. The last two are of one genre."""
    return crossfaded(music("chamber", 46), music("garage", 45), music("garage", 45, seed=1))


def hear(model, sound, **listening):
    classifier = Classifier(model, Listening(**listening))
    return classifier.feed(sound, RATE) + classifier.finish(), classifier.take_tracks()


@pytest.mark.parametrize("name", bundled_models())
def test_every_model_finds_the_same_tracks(name):
    _, tracks = hear(model_named(name), three_pieces())
    assert [edge for track in tracks for edge in (track.start, track.end)] == pytest.approx(
        [0, 45, 45, 88, 88, 132], abs=3
    )
    assert [(track.track, track.cut) for track in tracks] == [(1, "sound"), (2, "sound"), (3, "end")]


@pytest.mark.parametrize("steadiness", [0, 0.5])
def test_plainly_different_music_is_followed_within_six_seconds(steadiness, small_model):
    readings, tracks = hear(small_model, three_pieces(), steadiness=steadiness)
    switch = next(reading for reading in readings if reading.genre == "garage")
    assert switch.position <= 45 + 6
    assert [track.genre for track in tracks] == ["chamber", "garage", "garage"]
    assert [number for number, _ in groupby(reading.track for reading in readings)] == [1, 2, 3]
    assert min(reading.confidence for reading in readings if reading.genre) >= 0.3
    if steadiness:
        assert [genre for genre, _ in groupby(reading.genre for reading in readings)] == [None, "chamber", "garage"]
        assert switch.scores["chamber"] < 0.1  # the window has started afresh


def test_a_rest_and_a_breakdown_do_not_end_a_track(small_model):
    sound = music("dance", 120).copy()
    sound[40 * RATE : round(41.5 * RATE)] = 0
    sound[70 * RATE : 82 * RATE] = 0.6 * band_limit(sound[70 * RATE : 82 * RATE], 300, 2500)
    assert [(track.start, track.end) for track in hear(small_model, sound)[1]] == [(0, 120)]


@settings(max_examples=6)
@given(st.sets(st.integers(1, 263), max_size=20).map(sorted), st.integers(0, 3))
def test_any_split_and_any_company_give_the_same_tracks_and_labels(small_model, cuts, head_start):
    model, hops = load_model(small_model), three_pieces().reshape(-1, HOP)
    listeners, audio = [Listener(model, Listening()) for _ in range(2)], np.array([hops[::-1], hops])
    if head_start:
        listen(listeners[:1], audio[:1, :head_start])
    pieces = [listen(listeners, np.ascontiguousarray(piece))[1] for piece in np.split(audio, cuts, axis=1)]
    listeners[1].finish()
    readings, tracks = hear(model, hops.ravel())
    assert [(r.genre, r.track) for piece in pieces for r in piece] == [(r.genre, r.track) for r in readings]
    assert [(e.track.start, e.track.end, e.track.genre) for e in listeners[1].ended] == [
        (t.start, t.end, t.genre) for t in tracks
    ]


def test_the_daemon_publishes_the_tracks_that_classify_finds(small_model, tmp_path):
    path = write(tmp_path / "show.wav", three_pieces())
    events = json_lines(genred("run", path, "-m", small_model, "--unpaced", "--json", *ANY_PORT))
    (line,) = json_lines(genred("classify", path, "-m", small_model, "--tracks", "--json"))
    fields = "track", "start", "end", "genre", "cut"
    published = [event for event in events if event["kind"] == "track"]
    assert [[event[name] for name in fields] for event in published] == [
        [track[name] for name in fields] for track in line["tracks"]
    ]
    assert [event["kind"] for event in events[-3:]] == ["track", "change", "status"]
    assert events[-1]["tracks"] == 3


@pytest.mark.needs_data
def test_real_music_and_a_bulletin():
    def level(sound):
        return 0.08 * sound / sound.std()

    first, second = (level(real(f"clips/{name}.ogg")[: 30 * RATE]) for name in ("brahms-hungarian-dance-5", "vibe-ace"))
    talk = level(real(min(path.relative_to(data("")) for path in data("speech").rglob("*.mp3"))))
    _, tracks = hear("light", np.concatenate((crossfaded(first, second), talk, first)))
    assert [track.cut for track in tracks] == ["sound", "talk", "end"]
    assert [track.start for track in tracks] == pytest.approx([0, 29, 58 + len(talk) / RATE], abs=4)


@pytest.mark.needs_data
@pytest.mark.parametrize("order", [1, -1])
def test_a_label_is_gone_six_seconds_after_a_hard_cut_to_plainly_different_music(order):
    clips = (real(f"clips/{name}.ogg")[5 * RATE : 35 * RATE] for name in ("thump", "brahms-hungarian-dance-5")[::order])
    readings, _ = hear("light", np.concatenate([0.08 * clip / clip.std() for clip in clips]))
    old = next(reading.genre for reading in readings if reading.position == 30)
    assert old is not None
    assert old not in {reading.genre for reading in readings if reading.position >= 36}
