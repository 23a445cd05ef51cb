"""The stable genre."""

from ..units import Array

_MARGIN = 0.15
SURE = 0.4


class Tracker:
    """Keeps a genre until another leads it clearly."""

    def __init__(self) -> None:
        self._label: int | None = None

    def step(self, scores: Array) -> int | None:
        best = int(scores.argmax())
        if self._label is None or scores[best] > scores[self._label] + _MARGIN:
            self._label = best if scores[best] >= SURE else None
        return self._label

    def reset(self) -> None:
        self._label = None
