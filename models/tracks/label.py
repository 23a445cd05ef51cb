"""The genre of the track that is playing."""

from collections.abc import Sequence

from ...common.genres import LEAST_CONFIDENCE
from ..gate import GateDecision
from ..naming import SURE, Evidence, above_chance, is_sure

# At the default steadiness. An intro misleads, so it needs a higher score, which falls to SURE by _SETTLED_HOPS.
_SURE_OF_AN_INTRO = 0.8
_LEAD_TO_SWITCH = 0.2
_SETTLED_HOPS = 30
_HIGHEST_THRESHOLD = 0.95
# A genre once named is kept at a lower score, and some way below the open-set threshold.
_STILL_ABOVE_CHANCE = 0.25
_MARGIN_TO_KEEP = -0.1
# Music that gives the old label less than this, over at least so many hops, is plainly different.
_REFUTED, _HOPS_TO_REFUTE = 0.06, 8
# If the window gives the track's genre less than this share of chance for _ASTRAY_HOPS, the window decides.
_RULED_OUT = 0.3
_ASTRAY_HOPS = 30
# A station's format is its last ten minutes. Every genre also has this share of chance, or none could ever be new.
_FORMAT_HOPS, _FORMAT_FLOOR = 1200, 0.5
_FORMAT_FADES_HOPS = 240
# The bed of an advert is seldom clear for this long.
_CLEAR_HOPS_TO_LAST = 24
_MOST_UNCLEAR_HOPS, _MOST_FOREIGN_HOPS = 30, 6


def least_to_keep(genres: int) -> float:
    return max(LEAST_CONFIDENCE, above_chance(_STILL_ABOVE_CHANCE, genres))


class LastingClarity:
    """Sweeps, drones and shouts make a song unclear for seconds, and its label should not blink.

    Real talk soon changes the state. So music that has been clear for a while counts as clear for as long again, up to
    a limit, unless it is plainly not music.
    """

    def __init__(self) -> None:
        self._clear_hops = self._credit = self._foreign_hops = 0

    def step(self, decision: GateDecision) -> bool:
        self._foreign_hops = 0 if decision.admitted else self._foreign_hops + 1
        self._clear_hops = self._clear_hops + 1 if decision.clear else 0
        if self._clear_hops >= _CLEAR_HOPS_TO_LAST:
            self._credit = max(self._credit, min(self._clear_hops, _MOST_UNCLEAR_HOPS))
        elif not decision.clear:
            self._credit -= 1
        return decision.clear or (self._credit >= 0 and self._foreign_hops <= _MOST_FOREIGN_HOPS)


class FormatPrior:
    """What a stream has played lately. An intro says little about its song, so at first this is its prior."""

    def __init__(self) -> None:
        self._shares: list[float] = []

    def weigh(self, track: Evidence) -> Evidence:
        scores, margins, hops = track
        shares = self._shares or [1 / len(scores)] * len(scores)
        self._shares = [share + (score - share) / _FORMAT_HOPS for share, score in zip(shares, scores, strict=True)]
        if hops >= _FORMAT_FADES_HOPS:
            return track
        weight, floor = 1 - hops / _FORMAT_FADES_HOPS, _FORMAT_FLOOR / len(scores)
        odds = [score * (share + floor) ** weight for share, score in zip(shares, scores, strict=True)]
        total = sum(odds)
        return Evidence([each / total for each in odds], margins, hops)


class TrackLabel:
    """`label` is a genre's index or None, and `confidence` is its probability over the track so far.

    While a boundary is only suspected, the old label stands until the new music refutes it or justifies another.
    """

    def __init__(self, steadiness: float) -> None:
        self.label: int | None = None
        self.confidence = 0.0
        self._sure_of_an_intro = min(SURE + (_SURE_OF_AN_INTRO - SURE) * 2 * steadiness, _HIGHEST_THRESHOLD)
        self._lead = _LEAD_TO_SWITCH * 2 * steadiness
        self._has_named = False
        self._format = FormatPrior()
        self._astray_hops = self._last_hops = 0
        self._is_plainly_new = False

    def step(self, window: Evidence, track: Evidence, *, is_suspected: bool) -> None:
        if window.hops == 1:  # the music has just begun, or come back
            self.label, self._astray_hops = None, 0
        if track.hops < self._last_hops or window.hops == 1:
            self._is_plainly_new = False
        self._last_hops, with_prior = track.hops, self._format.weigh(track)
        evidence = window if self._is_astray(window.scores, track.scores) else track
        if self.label is not None and evidence.hops >= _HOPS_TO_REFUTE and evidence.scores[self.label] < _REFUTED:
            self.label, self._is_plainly_new = None, True
        # What came before says nothing about plainly different music.
        scores, margins, hops = with_prior if evidence is track and not self._is_plainly_new else evidence
        genres, best, label = len(scores), scores.index(max(scores)), self.label
        score = 0.0 if label is None else scores[label]
        is_held = label is not None and score >= least_to_keep(genres) and margins[label] >= _MARGIN_TO_KEEP
        is_lost = label is not None and not (is_held or is_suspected)
        # A stream is mostly joined in the middle of a track, and its first label is awaited.
        threshold = SURE if is_lost or self._is_plainly_new or not self._has_named else self._threshold(hops)
        if scores[best] > score + self._lead and is_sure(scores[best], margins[best], hops, genres, least=threshold):
            self.label, self.confidence, self._has_named = best, scores[best], True
        elif is_held:
            self.confidence = score
        elif not is_suspected:
            self.label = None

    def _threshold(self, hops: int) -> float:
        return SURE + (self._sure_of_an_intro - SURE) * max(0, 1 - hops / _SETTLED_HOPS)

    def _is_astray(self, window: Sequence[float], track: Sequence[float]) -> bool:
        """A mix can drift into other music with no boundary. Then the window decides, until the two agree again."""
        in_window = window[track.index(max(track))]
        if in_window * len(track) < _RULED_OUT:
            self._astray_hops += 1
        elif self._astray_hops < _ASTRAY_HOPS or in_window == max(window):
            self._astray_hops = 0
        return self._astray_hops >= _ASTRAY_HOPS
