"""What the status and the history say of stations that misbehave, and of a daemon that does."""

import signal
import time
from collections import Counter

import psutil
import pytest

from genred.clients.history import queries, store
from genred.clients.history.recorder import recording
from genred.daemon.sources import station
from genred.protocol import from_map
from support.http import in_turn, live
from support.music import music
from support.processes import daemon, eventually
from support.sound import mp3
from support.sources import hearing

SECOND = 8000


@pytest.fixture(scope="module")
def audio():
    return mp3(music(seconds=60))


def airtime(events, stream, folder):
    """The seconds that a recorder books as audio, outage and unknown."""
    with recording(path := folder / f"{stream}.db", None) as recorder:
        recorder.update([from_map(event) for event in events if event.get("stream") == stream])
    booked = Counter()
    with store.open_history(path) as database:
        for span in queries.spans(database, *queries.stations(database, (), None, None)):
            booked[span.state if span.state in ("outage", "unknown") else "audio"] += span.end - span.start
    return booked


def healths(tap, stream):
    seen = [event["health"] for event in tap.seen(kind="status", stream=stream)]
    return [health for index, health in enumerate(seen) if not index or health != seen[index - 1]]


def test_pauses_underruns_bursts_and_a_frozen_encoder(audio, server, tmp_path):
    def pausing(request):
        request.head()
        request.trickle(audio[: 4 * SECOND], SECOND)
        request.pause(6)
        request.trickle(audio[4 * SECOND :], SECOND)

    def bursty(request):
        request.head()
        for start in range(0, len(audio), 10 * SECOND):
            request.send(audio[start : start + 10 * SECOND])
            request.pause(10)

    def frozen_after_a_while(request):
        request.head()
        request.trickle(audio[: 5 * SECOND], 4 * SECOND)
        request.pause()

    server.routes |= {"/pause": pausing, "/bursts": bursty}
    server.routes["/slow"] = lambda request: (request.head(), request.trickle(audio, SECOND // 4))
    server.routes["/frozen"] = in_turn(frozen_after_a_while, live(audio[SECOND + 77 : 5 * SECOND]))
    with daemon(*(f"{path[1:]}={server.url}{path}" for path in server.routes)) as tap:
        tap.until(lambda event: "frozen" in event["detail"], kind="status", stream="frozen", timeout=60)
        assert time.time() - tap.until(kind="prediction", stream="pause")["time"] < 2
    assert {name: healths(tap, name)[1:] for name in ("pause", "slow", "bursts", "frozen")} == {
        "pause": ["live"],
        "slow": ["live"],
        "bursts": ["live"],
        "frozen": ["live", "stalled"],
    }
    last = {event["stream"]: event for event in tap.seen(kind="status")}
    assert ("audio is missing" in last["slow"]["detail"], last["pause"]["detail"]) == (True, "")
    assert (last["bursts"]["missing"], last["bursts"]["reconnects"]) == (0, 0)
    assert last["pause"]["missing"] == pytest.approx(6, abs=1.5)
    for name, opening_burst in (("pause", 0), ("slow", 0), ("bursts", 9.5)):
        booked, heard = airtime(tap.events, name, tmp_path), len(tap.seen(kind="prediction", stream=name)) / 2
        assert (booked["audio"], booked["unknown"]) == pytest.approx((heard - opening_burst, 0), abs=1.5)


def test_a_reconnection_plays_only_what_is_new(audio, server):
    server.routes["/"] = in_turn(
        lambda request: (request.head(), request.send(audio[: 10 * SECOND])), live(audio[6 * SECOND + 5 : 16 * SECOND])
    )
    with hearing(server.url) as heard:
        heard.seconds(14.5)
        time.sleep(0.5)
    assert len(heard.hops) <= 32


def test_a_fallback_file_at_full_speed_is_not_read_at_full_speed(audio, server, monkeypatch):
    monkeypatch.setattr(station, "_LONGEST_HEAD_START", 10)
    server.routes["/"] = live(20 * audio)
    with hearing(server.url) as heard:
        eventually(lambda: heard.hops and heard.hops[-1].arrived > heard.hops[0].arrived + 2)
    assert len(heard.hops) / 2 < 15 + 2 * (time.monotonic() - server.requests[0].time)


@pytest.mark.parametrize("fate", ["suspended", "worker killed"])
def test_the_daemons_own_absence_is_unknown_time(fate, audio, server, tmp_path):
    def on_air(request):
        request.head()
        request.trickle(audio[round((request.time - server.requests[0].time) * SECOND) :], SECOND)

    server.routes["/"] = on_air
    with daemon("--workers", 2, f"a={server.url}", f"b={server.url}") as tap:
        for name in "ab":
            tap.ever(kind="prediction", stream=name, position=2)
        before = airtime(tap.events, "a", tmp_path)
        family = psutil.Process(tap.process.pid).children() + [tap.process] * (fate == "suspended")
        for process in family:
            process.send_signal(signal.SIGSTOP)
        time.sleep(11)
        for process in family:
            process.send_signal(signal.SIGCONT if fate == "suspended" else signal.SIGKILL)
        resumed = time.time()
        tap.until(lambda event: event["time"] > resumed + 3, kind="prediction", stream="a")
    booked = airtime(tap.events, "a", tmp_path)
    assert booked["unknown"] > 10
    assert booked["outage"] == pytest.approx(before["outage"], abs=0.1)
    assert ("stalled" in healths(tap, "a")) == (fate != "suspended")


def test_a_first_burst_that_comes_only_when_it_is_full(audio, server):
    server.routes["/"] = lambda request: (request.head(), request.pause(10), request.send(audio), request.pause())
    with hearing(server.url) as heard:
        heard.seconds(10)
    assert heard.faults == []
