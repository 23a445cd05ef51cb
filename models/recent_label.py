"""The label at a steadiness of 0, which follows the last seconds."""

from collections import deque
from collections.abc import Sequence

from .naming import Evidence, above_chance, is_sure
from .sticky_filter import forward_step

_TO_SWITCH = 0.9
# A genre once named is kept at a lower score, and a little below the open-set threshold.
_STILL_ABOVE_CHANCE = 0.35
_MARGIN_TO_KEEP = -0.02
_WEIGHT = 1.05
_CHANGE = 0.03
_RECENT = 0.25
_HOPS_OF_A_SWITCH = 4
# The last hops alone can change the label only if they give the old genre less than this multiple of chance.
_RULED_OUT = 4.25


class RecentLabel:
    """A sticky forward filter over single hops says when the genre has changed; the window says whether to be sure.

    `label` is the genre's index or None. `confidence` is its score; but while the window still holds the music from
    before a switch, it is the label's mean probability over the hops since, if that is higher.
    """

    def __init__(self) -> None:
        self.label: int | None = None
        self.confidence = 0.0
        self._last_hops: deque[Sequence[float]] = deque(maxlen=_HOPS_OF_A_SWITCH)
        self._since_switch: list[float] = []
        self._belief: Sequence[float] = ()
        self._recent_margins: Sequence[float] = ()

    def step(self, window: Evidence, latest: Evidence, *, is_suspected: bool = False) -> None:
        """`latest` is the last hop alone. `is_suspected` is ignored, as the filter finds changes by itself."""
        (scores, margins, length), (hop, hop_margins, _) = window, latest
        if length == 1:
            self.label, self._belief, self._recent_margins = None, [1.0] * len(hop), hop_margins
        self._belief = belief = forward_step(self._belief, hop, change=_CHANGE, weight=_WEIGHT)
        best = belief.index(max(belief))
        self._recent_margins = [
            old + _RECENT * (new - old) for old, new in zip(self._recent_margins, hop_margins, strict=True)
        ]
        self._last_hops.append(hop)
        sure = is_sure(scores[best], margins[best], length, len(scores))
        settled = best != self.label and self._belief[best] > _TO_SWITCH
        if sure and (self.label is None or settled):
            self._name(best)
        elif settled and self._is_plainly_new(best, scores.index(max(scores)), length):
            self._name(best)
            self._since_switch = [past[best] for past in self._last_hops]
        elif self._since_switch and self.label is not None:
            self._since_switch.append(hop[self.label])
        if len(self._since_switch) >= length:
            self._since_switch = []
        if self.label is not None:
            self.confidence = max(scores[self.label], sum(self._since_switch) / max(1, len(self._since_switch)))
            in_set = max(margins[self.label], self._recent_margins[self.label]) >= _MARGIN_TO_KEEP
            held = in_set and self.confidence >= above_chance(_STILL_ABOVE_CHANCE, len(scores))
            if not held:
                self._name(None)

    def _is_plainly_new(self, genre: int, top: int, length: int) -> bool:
        """Whether the last hops alone justify `genre`, against the label or, with none, the window's `top` genre."""
        old = top if self.label is None else self.label
        new_mean, old_mean = (sum(hop[each] for hop in self._last_hops) / len(self._last_hops) for each in (genre, old))
        return old_mean * len(self._belief) < _RULED_OUT and is_sure(
            new_mean, self._recent_margins[genre], length, len(self._belief)
        )

    def _name(self, label: int | None) -> None:
        self.label, self._since_switch = label, []
