import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.audio.hops import HopCutter
from genred.errors import AudioError
from support.sound import pitch, tone


def cut(blocks, rate):
    cutter = HopCutter()
    return np.concatenate([*(cutter.feed(block, rate) for block in blocks), cutter.finish()])


@given(
    st.sampled_from([8000, 16000, 22050, 44100, 48000]), st.sampled_from([1, -1]), st.lists(st.floats(0, 1), max_size=9)
)
def test_any_split_gives_the_same_hops(rate, polarity, cuts):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 2 * rate)).astype(np.float32)
    stereo = np.array([noise[0], polarity * noise[0] + 0.3 * noise[1]])
    blocks = np.split(stereo, sorted(int(share * 2 * rate) for share in cuts), axis=1)
    whole = cut([stereo], rate)
    assert whole.shape == (4, 8000)
    np.testing.assert_allclose(cut(blocks, rate), whole, atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "scale", "zero"), [("i2", 2**15, 0), ("i4", 2**31, 0), ("u1", 128, 128), ("f8", 1, 0)]
)
def test_sample_types_come_to_one_scale(dtype, scale, zero):
    sound = tone(440, 1)[None]
    np.testing.assert_allclose(cut([(sound * scale + zero).astype(dtype)], 16000).ravel(), sound[0], atol=0.01)


def test_a_change_of_rate_keeps_pitch_and_length():
    cutter = HopCutter()
    parts = [cutter.feed(tone(1000, 1, rate)[None], rate) for rate in (44100, 8000, 16000)]
    assert [pitch(hop) for hop in np.concatenate([*parts, cutter.finish()])] == [1000] * 6


def test_samples_that_are_not_numbers_are_counted_and_zeroed():
    cutter = HopCutter()
    block = tone(440, 1)[None]
    block[0, :3] = np.nan, np.inf, 1e30
    assert np.abs(cutter.feed(block, 16000)).max() < 0.31
    assert cutter.invalid_samples == 3


def test_a_rate_in_kilohertz_is_refused():
    with pytest.raises(AudioError, match=r"44\.1"):
        HopCutter().feed(np.zeros((1, 10)), 44.1)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100, 48_000])
def test_the_samples_that_a_cutter_wants_soon_complete_one_hop_every_time(rate):
    cutter = HopCutter()
    cutter.feed(np.zeros((1, 1), np.float32), rate)
    blocks = (np.zeros((1, cutter.samples_wanted(1, rate)), np.float32) for _ in range(200))
    hops = [len(cutter.feed(block, rate)) for block in blocks]
    assert hops[100:] == [1] * 100
