"""One colour for each label, the same on the live page and in reports. Colour is never the only sign."""

import hashlib
from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np

from ..common.units import Array

_FIXED = {
    "ambient": "#5fb0e8",
    "blues": "#3b6fd4",
    "classical": "#8a63c9",
    "country": "#a8742f",
    "disco": "#d9539b",
    "easy-listening": "#e3907f",
    "electronic": "#12a3b4",
    "folk": "#6f7d1c",
    "hiphop": "#e0701b",
    "jazz": "#1f8a70",
    "latin": "#35c795",
    "metal": "#5a4a78",
    "pop": "#c9a50e",
    "punk": "#b41fc4",
    "reggae": "#58a835",
    "rock": "#cf3b3b",
    "soul": "#8f2f5f",
    "unsure": "#8fa3b8",
    "speech": "#5d6b7a",
    "noise": "#9a9184",
    "silence": "#b9bec4",
    "outage": "#7a1f1f",
    "unknown": "#e3e5e8",
}
NOT_GENRES = ("unsure", "speech", "noise", "silence", "outage", "unknown")
# A new colour's least distance from those in use, and from unused fixed ones. In Oklab, 0.02 is just noticeable.
_FROM_USED, _FROM_FIXED = 0.13, 0.06
_RGB_TO_LMS = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_LMS_TO_LAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def oklab(colours: Iterable[str]) -> Array:
    """`#rrggbb` colours as (n, 3) points whose distances follow perceived difference."""
    rgb = np.array([list(bytes.fromhex(each[1:])) for each in colours]).reshape(-1, 3) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return np.asarray(np.cbrt(linear @ _RGB_TO_LMS.T) @ _LMS_TO_LAB.T)


@cache
def _candidates() -> tuple[list[str], Array]:
    """Colours that show on a light and on a dark page, and their Oklab points. Greys are kept for states."""
    grid = [f"#{bytes(rgb).hex()}" for rgb in product(range(15, 241, 25), repeat=3)]
    points = oklab(grid)
    lightness, a, b = points.T
    fits = (lightness > 0.42) & (lightness < 0.86) & (np.hypot(a, b) > 0.07) & (np.hypot(a, b) < 0.23)
    return [grid[index] for index in np.flatnonzero(fits).tolist()], points[fits]


def _distances(colours: Iterable[str]) -> Array:
    """From each candidate to the nearest of these."""
    _, points = _candidates()
    return np.asarray(np.linalg.norm(points[:, None] - oklab(colours), axis=-1).min(axis=1, initial=np.inf))


class Palette:
    """Keeps a user's own genres apart from each other and from the rest. A label keeps the colour that it was given.

    Such a genre's colour is a hash of its name, so it is the same in every palette unless another is too near.
    """

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._clearance = np.minimum(_distances(_FIXED.values()) / _FROM_FIXED, 1)  # 1 where a candidate is far enough

    def colours(self, labels: Iterable[str]) -> dict[str, str]:
        wanted = sorted(set(labels), key=lambda label: (label not in _FIXED, label))
        for label in wanted:
            if label not in self._given:
                self._given[label] = _FIXED.get(label) or self._choose(label)
                self._clearance = np.minimum(self._clearance, _distances([self._given[label]]) / _FROM_USED)
        return {label: self._given[label] for label in wanted}

    def _choose(self, label: str) -> str:
        """By rendezvous hashing among the candidates that are far enough from the others, or else the farthest."""
        name, (candidates, _) = label.encode(errors="replace"), _candidates()
        clearest = np.flatnonzero(self._clearance == self._clearance.max()).tolist()
        return max((candidates[index] for index in clearest), key=lambda each: _preference(name, each))


def _preference(name: bytes, candidate: str) -> bytes:
    return hashlib.blake2s(name + candidate.encode(), digest_size=8).digest()
