import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter

from genred.features.batch import Batch
from genred.features.lpc import NOISE_FLOOR, Lpc, cepstra
from support.sound import tone


def frames_of(sound, **settings):
    return Lpc(**settings).describe_frames(Batch(sound.astype(np.float32).reshape(1, -1, 8000), [{}]))[0]


@given(st.integers(0, 1000), st.integers(1, 24), st.sampled_from([25, 50]))
def test_agrees_with_scipys_toeplitz_solver(seed, order, window_ms):
    sound = lfilter([1], [1, -1.2, 0.6], np.random.default_rng(seed).normal(0, 0.05, 8000))
    frame = sound[4000 - 16 * window_ms : 4000] * np.hamming(16 * window_ms)
    lags = np.correlate(frame, frame, "full")[len(frame) - 1 :][: order + 1]
    lags[0] *= 1 + NOISE_FLOOR
    np.testing.assert_allclose(
        frames_of(sound, order=order, window_ms=window_ms)[19], solve_toeplitz(lags[:-1], lags[1:]), atol=1e-4
    )


def test_cepstra_are_those_of_the_all_pole_spectrum():
    predictor = np.array([1.2, -0.6, 0.1, 0.05, 0, 0])
    expected = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft([1, *-predictor], 4096))))[1:7]
    np.testing.assert_allclose(cepstra(predictor[:, None])[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("sound", [np.zeros(8000), np.ones(8000), tone(440, 0.5)], ids=["silence", "offset", "tone"])
def test_degenerate_sound_gives_a_stable_filter(sound):
    assert np.abs(np.roots([1, *-frames_of(sound, order=20)[20]])).max(initial=0) < 1
