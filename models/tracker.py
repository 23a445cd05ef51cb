"""The stable genre."""

from collections import deque
from collections.abc import Sequence

STEADINESS = 0.5
_SURE = 0.5
_SURE_ABOVE_CHANCE = 0.4
_FEWEST_HOPS = 2
_TO_SWITCH = 0.9
# A genre once named is kept at a lower score, and a little past the edge of the familiar.
_STILL_ABOVE_CHANCE = 0.175
_STILL_FAMILIAR = -0.02
_HOPELESS, _HOPELESS_DOUBT = 0.1, 3
_RECENT = 0.25
_HOPS_OF_A_SWITCH = 4


def _above_chance(share: float, genres: int) -> float:
    """With few genres, chance alone gives a high score, so the bars are higher."""
    return 1 / genres + share * (1 - 1 / genres)


def is_sure(score: float, margin: float, hops: int, genres: int) -> bool:
    """Whether a window of `hops` hops justifies naming a genre."""
    return margin > 0 and hops >= _FEWEST_HOPS and score >= max(_SURE, _above_chance(_SURE_ABOVE_CHANCE, genres))


class Tracker:
    """A sticky forward filter over single hops says when the genre has changed; the window says whether to be sure.

    `label` is the genre's index or None. `confidence` is its score; but while the window still holds the music from
    before a switch, it is the label's mean probability over the hops since, if that is higher.
     It works on lists, which at a dozen genres are faster than arrays.
    """

    def __init__(self, steadiness: float = STEADINESS) -> None:
        haste = 1 - 2 * steadiness
        self._weight = 0.6 * 1.75**haste
        self._change = 0.005 * 6**haste
        self._patience = 16 / 1.8**haste
        self.label: int | None = None
        self.confidence = 0.0
        self._last_hops: deque[Sequence[float]] = deque(maxlen=_HOPS_OF_A_SWITCH)
        self._since_switch: list[float] = []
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
        self._last_hops.append(hop)
        sure = is_sure(scores[best], margins[best], length, len(scores))
        if self.label is None:
            self._name(best if sure else None)
        elif best != self.label and self._belief[best] > _TO_SWITCH and (sure or self._recent_margins[best] > 0):
            self._name(best)
            self._since_switch = [past[best] for past in self._last_hops]
        else:
            if self._since_switch:
                self._since_switch.append(hop[self.label])
            held = scores[self.label] >= _above_chance(_STILL_ABOVE_CHANCE, len(scores))
            doubt = _HOPELESS_DOUBT if self.confidence < _HOPELESS else 1
            self._doubts = 0 if held and margins[self.label] >= _STILL_FAMILIAR else self._doubts + doubt
            if self._doubts > self._patience:
                self._name(best if sure else None)
        if len(self._since_switch) >= length:
            self._since_switch = []
        if self.label is not None:
            self.confidence = max(scores[self.label], sum(self._since_switch) / max(1, len(self._since_switch)))

    def _name(self, label: int | None) -> None:
        self.label, self._doubts, self._since_switch = label, 0, []
