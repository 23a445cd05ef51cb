"""The times of hops, given when they arrived."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.daemon.clock import AudioClock
from genred.daemon.inlet import MOST_QUEUED, Gap, QueuedHop


def stamped(arrivals, *, segment_seconds=0, gaps=None):
    """Times, and the seconds missing before each hop, from an engine that looks ten times a second."""
    coming = [QueuedHop(None, at, None, (gaps or {}).get(index)) for index, at in enumerate(arrivals)][::-1]
    clock, queue, stamps, now = AudioClock(), [], [], 0
    while coming or queue:
        now = now + 0.1 if queue else max(now, coming[-1].arrived)
        while coming and coming[-1].arrived <= now and len(queue) < MOST_QUEUED:
            queue.append(coming.pop())
        stamps += (taken := clock.stamp(queue, 16, segment_seconds=segment_seconds, now=now))
        del queue[: len(taken)]
    return np.array([stamp.time for stamp in stamps]), np.array([stamp.lost + stamp.pause for stamp in stamps])


def steady(start, seconds):
    return list(start + np.arange(1, 2 * seconds + 1) / 2)


@pytest.mark.parametrize("speed", [0.998, 1, 1.002])
@pytest.mark.parametrize("burst", [1, 20, 50])
def test_bursts_from_a_drifting_sender_are_spread_back_for_hours(speed, burst):
    arrivals = np.repeat(np.arange(10_000 // burst) * burst / 2 / speed, burst)
    times, missing = stamped(arrivals)
    assert arrivals[-1] - times[-burst:] == pytest.approx(np.arange(burst)[::-1] / 2, abs=0.2)
    assert not missing.any()


@pytest.mark.parametrize("pause", [1, 2, 6, 30])
def test_after_a_pause_every_hop_is_on_time(pause):
    arrivals = steady(0, 10) + steady(10 + pause, 10)
    times, missing = stamped(arrivals)
    assert times == pytest.approx(arrivals, abs=1.5)
    assert missing.sum() == pytest.approx(pause, abs=1.5)


def test_audio_that_was_only_held_up_keeps_its_times():
    times, missing = stamped(steady(0, 10) + [16 + n / 100 for n in range(12)] + steady(16, 4))
    assert (times, missing.sum()) == (pytest.approx(steady(0, 20), abs=0.1), 0)


@pytest.mark.parametrize("speed", [0.2, 0.5, 0.9])
def test_an_underrun_is_counted(speed):
    arrivals = np.arange(600) / 2 / speed
    times, missing = stamped(arrivals)
    assert times == pytest.approx(arrivals, abs=1.5)
    assert missing.sum() == pytest.approx(arrivals[-1] - 300, abs=3)


def test_a_new_connections_burst_is_spread_back_only_if_it_makes_up_for_the_fault():
    for away, first in ((2, 10.5), (60, 70)):
        times, _ = stamped(steady(0, 10) + [10 + away] * 4, gaps={20: Gap(is_fault=True)})
        assert times[20] == pytest.approx(first, abs=0.1)


@pytest.mark.parametrize(("length", "target"), [(6, 6), (6.5, 6), (6, 7), (9, 10), (4, 10)])
def test_hls_reloads_that_drift_against_the_segments_miss_nothing_and_a_pause_is_made_up(length, target):
    published = np.arange(1, 400) * length
    published[200:] += target - 1
    arrivals, now, seen = [], 0, 0
    while seen < len(published):
        new = int((published <= now).sum()) - seen
        arrivals += [now] * round(2 * length * new)
        seen, now = seen + new, now + (target if new else target / 2)
    times, missing = stamped(arrivals, segment_seconds=target)
    assert not missing[: round(400 * length) - 100].any()
    assert (np.array(arrivals) - times)[round(500 * length) : round(540 * length)].min() < 2


@given(st.lists(st.sampled_from([0, 0.01, 0.5, 2, 9]), min_size=1, max_size=120), st.sampled_from([0, 6]))
def test_time_never_runs_backwards_or_ahead_and_none_is_invented(waits, segment_seconds):
    arrivals = np.cumsum(waits, dtype=float)
    times, missing = stamped(arrivals, segment_seconds=segment_seconds)
    assert (times <= arrivals).all()
    assert (np.diff(times) >= 0).all()
    assert (np.diff(times) - missing[1:] < 0.503).all()
