"""The sliding window."""

from collections import deque

import numpy as np

from ..common.units import Array


class Window:
    """The running sum of the last `length` vectors, at a cost that does not depend on `length`."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._vectors: deque[Array] = deque()
        self.sum: Array = np.zeros(0)

    def __len__(self) -> int:
        return len(self._vectors)

    def push(self, vector: Array) -> None:
        if not self._vectors:
            self.sum = np.zeros(len(vector))  # float64, so that months of adding and taking away leave no drift
        self._vectors.append(vector.copy())
        self.sum += vector
        if len(self._vectors) > self._length:
            self.sum -= self._vectors.popleft()

    def keep_last(self, count: int) -> None:
        while len(self._vectors) > count:
            self.sum -= self._vectors.popleft()

    def clear(self) -> None:
        self._vectors.clear()
