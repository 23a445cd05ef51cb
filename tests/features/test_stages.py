"""The quick forms of some stages, against their definitions."""

import numpy as np
import pytest
from scipy.signal import correlate

from genred.common.blocks import in_blocks
from genred.features import timbre
from genred.features.batch import Batch
from genred.features.musicnn.network import MELS, _MelCorrelation


@pytest.mark.parametrize(("lag", "block"), [(1, 1), (2, 2), (2, 5)])
def test_a_difference_reaches_back_into_the_last_batch(lag, block):
    values = np.random.default_rng(0).normal(size=(20, 3, 4))
    memories = [{}, {}, {}]
    parts = [part.swapaxes(0, 1) for part in in_blocks(values, block)]
    changes = np.concatenate([Batch(part, memories).difference("key", part, lag) for part in parts], axis=1)
    earlier = np.pad(values, ((lag, 0), (0, 0), (0, 0)), "edge")[:-lag]
    np.testing.assert_array_equal(changes.swapaxes(0, 1), values - earlier)


@pytest.mark.parametrize("level", [0, 1e-6, 1, 65_536])
def test_logarithms_of_pairs_give_each_octaves_mean(level):
    magnitudes = level * np.random.default_rng(0).random((2, 5, 257), np.float32)
    octaves = timbre.band_means(timbre._SIZE, timbre._OCTAVES)
    expected = np.log(magnitudes.astype(float) + timbre.FLOOR) @ octaves
    np.testing.assert_allclose(timbre._mean_logs(magnitudes, octaves), expected, atol=1e-4)


@pytest.mark.parametrize("mels", [38, 67])
def test_half_an_inverse_transform_finds_a_correlations_peak(mels):
    random = np.random.default_rng(0)
    patch, kernel = random.normal(size=(7, MELS)), random.normal(size=(7, mels, 200))
    spectra = np.fft.rfft(patch).T
    peaks = _MelCorrelation(kernel).peaks(np.hstack((spectra.real, spectra.imag))[..., None])[:, 0]
    expected = [correlate(patch, each, "valid").max() for each in kernel.transpose(2, 0, 1)]
    np.testing.assert_allclose(peaks, expected, atol=1e-4)
