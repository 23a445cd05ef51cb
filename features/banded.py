"""Products with a filter bank, whose matrix is zero away from a band."""

import numpy as np

from ..common.units import Array


class BandedMatrix:
    """An (inputs, outputs) matrix, kept as dense blocks of `width` columns without their leading and trailing zeros."""

    def __init__(self, matrix: Array, width: int) -> None:
        self._outputs = matrix.shape[1]
        self._blocks = []
        for start in range(0, self._outputs, width):
            columns = slice(start, start + width)
            is_used = np.asarray(matrix[:, columns].any(axis=1))
            rows = slice(is_used.argmax(), len(matrix) - is_used[::-1].argmax())
            self._blocks.append((rows, columns, np.ascontiguousarray(matrix[rows, columns])))

    def apply(self, values: Array) -> Array:
        """`values @ matrix` over the last axis."""
        flat = values.reshape(-1, values.shape[-1])
        product = np.empty((len(flat), self._outputs), values.dtype)
        for rows, columns, block in self._blocks:
            np.matmul(flat[:, rows], block, out=product[:, columns])
        return product.reshape(*values.shape[:-1], self._outputs)
