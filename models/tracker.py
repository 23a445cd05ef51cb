"""The stable genre."""

from collections.abc import Sequence

STEADINESS = 0.5
_SURE = 0.5
_SURE_ABOVE_CHANCE = 0.4
_FEWEST_HOPS = 2
_TO_SWITCH = 0.9
# A genre once named is kept at a lower score, and a little past the edge of the familiar.
_STILL_ABOVE_CHANCE = 0.175
_STILL_FAMILIAR = -0.02
_RECENT = 0.25


def _above_chance(share: float, genres: int) -> float:
    """With few genres, chance alone gives a high score, so the bars are higher."""
    return 1 / genres + share * (1 - 1 / genres)


def is_sure(score: float, margin: float, hops: int, genres: int) -> bool:
    """Whether a window of `hops` hops justifies naming a genre."""
    return margin > 0 and hops >= _FEWEST_HOPS and score >= max(_SURE, _above_chance(_SURE_ABOVE_CHANCE, genres))


class Tracker:
    """A sticky forward filter over single hops says when the genre has changed; the window says whether to be sure.

    `label` is the genre's index or None. It works on lists, which at a dozen genres are faster than arrays.
    """

    def __init__(self, steadiness: float = STEADINESS) -> None:
        haste = 1 - 2 * steadiness
        self._weight = 0.6 * 1.75**haste
        self._change = 0.005 * 6**haste
        self._patience = 16 / 1.8**haste
        self.label: int | None = None
        self._doubts = 0
        self._belief: Sequence[float] = ()
        self._recent_margins: Sequence[float] = ()

    def step(
        self,
        hop: Sequence[float],
        hop_margins: Sequence[float],
        scores: Sequence[float],
        margins: Sequence[float],
        length: int,
    ) -> None:
        """Take the probabilities and margins of the latest hop, and of the window, which holds `length` hops."""
        if length == 1:
            self.label, self._belief, self._recent_margins = None, [1.0] * len(hop), hop_margins
        change, weight = self._change, self._weight
        belief = [(before + change) * now**weight for before, now in zip(self._belief, hop, strict=True)]
        total, best = sum(belief), belief.index(max(belief))
        self._belief = [value / total for value in belief]
        self._recent_margins = [
            old + _RECENT * (new - old) for old, new in zip(self._recent_margins, hop_margins, strict=True)
        ]
        sure = is_sure(scores[best], margins[best], length, len(scores))
        if self.label is None:
            self._name(best if sure else None)
        elif best != self.label and self._belief[best] > _TO_SWITCH and (sure or self._recent_margins[best] > 0):
            self._name(best)
        elif (
            scores[self.label] < _above_chance(_STILL_ABOVE_CHANCE, len(scores))
            or margins[self.label] < _STILL_FAMILIAR
        ):
            self._doubts += 1
            if self._doubts > self._patience:
                self._name(best if sure else None)
        else:
            self._doubts = 0

    def _name(self, label: int | None) -> None:
        self.label, self._doubts = label, 0
