import os
import signal
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from genred.daemon.sources.capture_process import Block, Subscription
from support.needs import ROOT
from support.processes import daemon, eventually
from support.sound import tone, write
from support.sources import hearing


def captures():
    """A process that has ended but is not yet reaped counts too."""
    return psutil.Process().children()


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """The folder of the fake hardware."""
    write(tmp_path / "sounddevice.py", (ROOT / "tests/support/fake_sounddevice.py").read_bytes())
    for card in ("pcmC1D0c", "pcmC2D0c"):
        (tmp_path / card).touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    before = set(captures())
    yield tmp_path
    eventually(lambda: set(captures()) <= before)


def hears_more(heard):
    heard.seconds(len(heard.hops) / 2 + 1)


@pytest.mark.usefixtures("cards")
def test_a_fussy_device_is_opened_its_own_way_and_its_faults_are_survived():
    with hearing("mic:studio: usb", channel=5) as heard:
        heard.seconds(3)
    assert heard.pitches() == [500]
    assert (heard.inlet.errors, heard.inlet.dropped, heard.faults) == (2, 0.025, [])


@pytest.mark.usefixtures("cards")
def test_a_channel_that_the_device_lacks_is_named_and_disturbs_nobody():
    with hearing("mic", channel=1) as other, hearing("mic", channel=9) as heard:
        assert "there is no channel 9" in heard.fault()
        hears_more(other)
    assert not other.faults


@pytest.mark.usefixtures("cards")
def test_streams_that_start_together_share_a_card_by_any_name():
    expected = {("mic", 1): 100, ("mic:usb", 2): 200, ("mic:USB Audio", 8): 800, ("mic:webcam", 2): 1200}
    with ExitStack() as stack:
        streams = {key: stack.enter_context(hearing(key[0], channel=key[1])) for key in expected}
        for heard in streams.values():
            heard.seconds(1)
    assert {key: (heard.pitches(), heard.faults) for key, heard in streams.items()} == {
        key: ([hertz], []) for key, hertz in expected.items()
    }


@pytest.mark.parametrize("alias", [False, True], ids=["default is a card", "default is an alias"])
@pytest.mark.parametrize("names", [("mic", "mic:usb"), ("mic:usb", "mic")], ids=" then ".join)
def test_streams_come_and_go_without_disturbing_each_other(cards, names, alias):
    if alias:
        (cards / "asoundrc").touch()
    with hearing(names[0], channel=1) as first:
        first.seconds(1)
        with hearing(names[1], channel=7) as second:
            second.seconds(1)
            first.inlet.close()
            hears_more(second)
    # Straight after the last one has left, the card is there to be had.
    with hearing(names[0], channel=3) as third:
        third.seconds(1)
    assert [(each.pitches(), each.faults) for each in (first, second, third)] == [([100], []), ([700], []), ([300], [])]
    assert not any(hop.after_gap for hop in second.hops)


def test_a_shared_card_that_is_unplugged_comes_back_for_all(cards):
    with hearing("mic:usb", channel=1) as a, hearing("mic:studio", channel=2) as b:
        b.seconds(1)
        a.seconds(1)
        (cards / "pcmC1D0c").unlink()
        assert all("stopped giving audio" in heard.fault() for heard in (a, b))
        (cards / "pcmC1D0c").touch()
        hears_more(a)
        hears_more(b)
    assert (a.pitches()[-1], b.pitches()[-1]) == (100, 200)


@pytest.fixture
def cores():
    """Two cores, to which this thread's child processes are confined."""
    if not hasattr(os, "sched_getaffinity") or len(allowed := os.sched_getaffinity(0)) < 2:
        pytest.skip("needs Linux and two cores")
    os.sched_setaffinity(0, chosen := set(sorted(allowed)[:2]))
    yield chosen
    os.sched_setaffinity(0, allowed)


def test_each_core_gets_a_worker_but_a_sound_card_is_read_on_any(cores, cards, programme):
    with daemon("--workers", 2, "card=mic:usb", programme) as tap:
        tap.ever(kind="prediction", stream="card")
        workers = psutil.Process(tap.process.pid).children()
        eventually(lambda: all(os.sched_getscheduler(worker.pid) == os.SCHED_BATCH for worker in workers))
        for worker in workers:
            threads = [thread.id for thread in worker.threads()]
            assert len(set().union(*map(os.sched_getaffinity, threads))) == 1
        assert set().union(*(os.sched_getaffinity(worker.pid) for worker in workers)) == cores
        readers = {child.pid for worker in workers for child in worker.children()}
        assert {(os.sched_getscheduler(pid), len(os.sched_getaffinity(pid))) for pid in readers} == {
            (os.SCHED_OTHER, len(cores))
        }


def test_a_stream_that_falls_behind_counts_what_it_loses():
    subscription, block = Subscription(), Block(np.zeros((2, 100)), 100, errors=1, dropped=0)
    for _ in range(203):
        subscription.offer(block)
    blocks = subscription.blocks()
    assert not any(next(blocks).dropped for _ in range(200))
    subscription.offer(block)
    assert next(blocks)[2:] == (4, 3)


def test_workers_and_reloads_keep_a_card_with_one_engine(cards, programme):
    config = cards / "genred.toml"

    def configure(**channels):
        """A stream with no channel plays a file."""
        sources = {n: f'"mic:usb", channel = {c}' if c else f'"{programme}"' for n, c in channels.items()}
        config.write_text(
            "workers = 2\n"
            + "".join(f"streams.{n} = {{ source = {s}, model = 'light' }}\n" for n, s in sources.items())
        )

    configure(a=1, b=2, c=None, d=None)
    with daemon("--config", config, model=None) as tap:
        for name in "abcd":
            tap.ever(kind="prediction", stream=name)
        configure(b=2, c=3, d=4, e=5)
        tap.process.send_signal(signal.SIGHUP)
        tap.ever(stream="a", health="removed")
        # That is the level of the card's tones.
        for name in "bcde":
            tap.until(lambda event: event["position"] > 20, kind="prediction", stream=name, level_db=-13.5)
    assert not tap.seen(health="stalled")
    assert {event["reconnects"] for event in tap.seen(kind="status", stream="b")} == {0}


def test_two_channels_through_a_real_sound_server(room, tmp_path, monkeypatch):
    room.start()
    for name in ("PULSE_SERVER", "PULSE_SOURCE", "HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, room.env[name])
    room.play(write(tmp_path / "stereo.wav", np.stack([tone(300, 60), tone(500, 60)])))
    with hearing("mic:pulse", channel=1) as left, hearing("mic:PULS", channel=2) as right:
        eventually(lambda: (left.pitches()[-1:], right.pitches()[-1:]) == ([300], [500]))
    assert left.faults == right.faults == []
