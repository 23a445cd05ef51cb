import numpy as np
import pytest

from genred.features.banded import BandedMatrix


@pytest.mark.parametrize("seed", range(20))
def test_the_product_is_the_dense_one_whatever_the_band_and_the_blocks(seed):
    random = np.random.default_rng(seed)
    inputs, outputs, width = random.integers(1, 30, 3)
    first, last = random.integers(inputs, size=(2, outputs))  # about half of the columns are empty
    is_in_band = (first <= np.arange(inputs)[:, None]) & (np.arange(inputs)[:, None] <= last)
    matrix = random.standard_normal((inputs, outputs), np.float32) * is_in_band
    values = random.standard_normal((2, 3, inputs + 5), np.float32)[..., :inputs]
    np.testing.assert_allclose(BandedMatrix(matrix, width).apply(values), values @ matrix, atol=1e-5, strict=True)
