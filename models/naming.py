"""When a genre is likely enough to be named. Labels, tracks and whole recordings share this rule."""

from collections.abc import Sequence
from typing import NamedTuple

SURE = 0.5
_SURE_ABOVE_CHANCE = 0.4
_FEWEST_HOPS = 2


class Evidence(NamedTuple):
    """Each genre's probability and open-set margin, over so many hops."""

    scores: Sequence[float]
    margins: Sequence[float]
    hops: int


def above_chance(share: float, genres: int) -> float:
    """With few genres, chance alone gives a high score, so the thresholds are higher."""
    return 1 / genres + share * (1 - 1 / genres)


def is_sure(score: float, margin: float, hops: int, genres: int, *, least: float = SURE) -> bool:
    """Whether a window of `hops` hops justifies naming a genre."""
    return margin > 0 and hops >= _FEWEST_HOPS and score >= max(least, above_chance(_SURE_ABOVE_CHANCE, genres))
