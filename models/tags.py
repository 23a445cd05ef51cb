"""Which of a front end's tags a reading shows."""

from collections.abc import Sequence
from itertools import islice

from ..common.units import Array

_MOODS = {"chill", "mellow", "party", "happy", "sad"}
_STRONGEST, _STRONGEST_MOODS = 6, 2


def strongest_tags(names: Sequence[str], probabilities: Array) -> dict[str, float]:
    """The strongest tags, strongest first. Moods always score low, so the two best are added to them."""
    ranked, values = probabilities.argsort()[::-1].tolist(), probabilities.tolist()
    moods = islice((index for index in ranked if names[index] in _MOODS), _STRONGEST_MOODS)
    return {names[index]: values[index] for index in (*ranked[:_STRONGEST], *moods)}
