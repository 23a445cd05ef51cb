"""Which of a front end's tags a reading shows."""

from collections.abc import Sequence

from ..common.units import Array

_MOODS = {"chill", "mellow", "party", "happy", "sad"}
_STRONGEST, _STRONGEST_MOODS = 6, 2


def strongest_tags(names: Sequence[str], probabilities: Array) -> dict[str, float]:
    """The strongest tags, strongest first. Moods always score low, so the two best are added to them."""
    ranked = sorted(zip(probabilities.tolist(), names, strict=True), reverse=True)
    moods = [tag for _, tag in ranked if tag in _MOODS][:_STRONGEST_MOODS]
    return {tag: value for rank, (value, tag) in enumerate(ranked) if rank < _STRONGEST or tag in moods}
