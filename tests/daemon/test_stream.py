"""Overload and gaps, with time under the test's control."""

import logging
import time
from types import SimpleNamespace

import numpy as np
import pytest

from genred.daemon import roster as roster_module
from genred.daemon.inlet import Inlet
from genred.daemon.settings import StreamSettings
from genred.daemon.stream import Stream
from genred.daemon.turn import Turn
from genred.models import load_model
from genred.models.pipeline import listen
from genred.protocol import Status
from support.music import music


def make_stream(model, *, live):
    inlet, events = Inlet(lambda: None, Turn()), []
    inlet.live = live
    return Stream(StreamSettings(name="a"), load_model(model), inlet, events), events


def serve(stream, delay=0):
    while hops := stream.take(32, time.monotonic() + delay):
        audio = np.array([[hop.audio for hop, _, _ in hops]])
        stream.hear(hops, listen([stream.listener], audio, [[hop.cue for hop in hops]])[0])
    stream.check(time.monotonic() + delay)


@pytest.mark.parametrize(("live", "segment_seconds", "dropped"), [(True, 0, 10), (True, 6, 0), (False, 0, 0)])
def test_only_live_audio_that_has_waited_too_long_is_shed(live, segment_seconds, dropped, small_model):
    stream, events = make_stream(small_model, live=live)
    stream.inlet.segment_seconds = segment_seconds
    hops = music().reshape(-1, 8000)
    stream.inlet.put(hops[:20])
    serve(stream)
    stream.inlet.put(hops[20:40])
    serve(stream, delay=6)
    status = events[-1]
    assert (status.health, status.dropped, status.position, "dropping" in status.detail) == (
        "live",
        dropped,
        20,
        dropped > 0,
    )
    assert len(stream.listener.window) == (0 if dropped else 40)


def test_the_window_starts_afresh_at_a_gap_and_a_stalled_stream_has_no_genre(small_model):
    stream, events = make_stream(small_model, live=True)
    hops = music().reshape(-1, 8000)
    stream.inlet.put(hops[:12])
    stream.inlet.mark_gap()
    stream.inlet.put(hops[12:27])
    serve(stream)
    assert (len(stream.listener.window), events[-1].genre) == (15, "chamber")
    serve(stream, delay=9)
    assert [(event.kind, event.state, event.genre) for event in events[-3:-1]] == [
        ("change", None, None),
        ("status", None, None),
    ]
    assert events[-1].health == "stalled"


@pytest.mark.parametrize(("away", "cuts"), [(9, ["end"]), (20, ["outage", "end"])])
def test_a_track_outlasts_a_short_outage_only(away, cuts, small_model):
    stream, events = make_stream(small_model, live=False)
    hops = music(seconds=60).reshape(-1, 8000)
    for start in range(0, 120, 20):
        stream.inlet.put(hops[start : start + 20])
        serve(stream)
        if start == 40:
            serve(stream, delay=away)
            stream.inlet.mark_gap(dropped=3)
    stream.stop("removed")
    tracks = [event for event in events if event.kind == "track"]
    assert [(track.track, track.cut) for track in tracks] == list(enumerate(cuts, start=1))
    assert (tracks[0].start, tracks[-1].end, tracks[-1].genre) == (0, 63, "chamber")
    assert tracks[-1].ended == pytest.approx(time.time(), abs=5)


def test_a_flapping_stream_logs_a_few_lines_an_hour_and_ends_on_the_truth(monkeypatch, caplog):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(roster_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    roster = roster_module.Roster()
    roster.expect([StreamSettings(name="a")])
    with caplog.at_level(logging.DEBUG):
        for clock.now in range(0, 4400, 4):
            health, detail = ("stalled", "down") if clock.now % 8 and clock.now < 3600 else ("live", "")
            roster.note(Status(stream="a", time=0, position=0, health=health, detail=detail))
    assert 6 <= len(caplog.messages) <= 14
    assert caplog.messages[-1].startswith("a: live")
