"""Decides where one stream's tracks begin and end, from its states, its titles and the log-odds of boundaries."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...common.breaks import SHORTEST_TRACK_SECONDS
from ...common.units import HOP_SECONDS, Array
from ...protocol import Cut, State
from ..gate import GateDecision
from .boundaries import LAGS, STEP_HOPS
from .marks import Cue, Mark
from .titles import REACH_HOPS, Announcement, Claim, Titles

SHORTEST_TRACK_HOPS = round(SHORTEST_TRACK_SECONDS / HOP_SECONDS)
# A break this long ends a track by itself. A shorter one does only if other music follows.
_LONG_BREAK_HOPS: dict[State, int] = {"silence": 4, "speech": 24, "noise": 20}
_CUTS: dict[State, Cut] = {"silence": "pause", "speech": "talk", "noise": "noise"}
# Adverts slip in and out of music, so a break is over only after this much clear music, or any music.
_CLEAR_TO_RESUME, _ANY_TO_RESUME = 10, 24
_NEAR_A_BREAK_HOPS = 8
_LEAD_IN_HOPS = 40
_PEAK_RADIUS = 2
# A cut that rests on a title waits for over a minute, as a slogan or changing text is gone by then.
_TITLE_WAIT_HOPS = 128
_MOMENTS_KEPT = (_TITLE_WAIT_HOPS + REACH_HOPS) // STEP_HOPS + 2

# The log-odds that a boundary needs.
_TO_CUT = 0.0
_TO_CUT_EARLY, _EARLY_LAG = 1.3, 4
_FAINTEST = -5.0
_TO_CUT_WITH_TITLE = {Claim.NONE: math.inf, Claim.HINT: -1.5, Claim.NEW_SONG: _FAINTEST}
_TO_CUT_AGAINST_TITLES = 1.6
_TO_KEEP_SUSPECTING = -0.5
# Intros differ from their songs, and few songs are this short.
_YOUNG_HOPS, _YOUNG_PENALTY = 120, 0.3
_JINGLE_PENALTY = 0.8
_PAUSE_BONUS = 1.0
# A few words over a song raise the log-odds of the moments near them, though the song goes on.
_TO_CUT_NEAR_TALK = 0.5


class Span(NamedTuple):
    number: int
    start: Mark
    end: Mark
    title: str | None
    cut: Cut


@dataclass(slots=True)
class _Moment:
    """The start of a step, and the log-odds that it is a boundary: their mean over the lags from 2 on."""

    mark: Mark
    log_odds: float = -math.inf


@dataclass
class _Break:
    """A time without music inside a track. `resumed` is where the music came back."""

    began: Mark
    resumed: Mark | None = None
    is_over: bool = False
    hops: Counter[State] = field(default_factory=Counter)

    @property
    def cut(self) -> Cut:
        return _CUTS[self.hops.most_common(1)[0][0]]

    def is_near(self, mark: Mark) -> bool:
        last = self.resumed.hop if self.resumed else math.inf
        return self.began.hop - _NEAR_A_BREAK_HOPS <= mark.hop <= last + _NEAR_A_BREAK_HOPS


class Segmenter:
    """A boundary is `suspected` within seconds, which starts the label afresh. It is confirmed or dismissed later.

    `start` is that of track `number`, or None between tracks. Tracks that have ended are appended to `ended`.
    """

    def __init__(self, *, number: int, to_suspect: float) -> None:
        self.number = number
        self.now = Mark()
        self.start: Mark | None = None
        self.suspected: Mark | None = None
        self.ended: list[Span] = []
        self._to_suspect = to_suspect
        self._titles = Titles()
        self._moments: deque[_Moment] = deque(maxlen=_MOMENTS_KEPT)
        self._break: _Break | None = None
        self._last_music = self.now
        self._based_on: Mark | None = None
        self._basis: Mark | None = None

    def hear(self, decision: GateDecision, vector: Array, cue: Cue) -> None:
        before, self.now = self.now, self.now.advanced(decision, vector, cue)
        if not before.hop % STEP_HOPS:
            self._moments.append(_Moment(before.just_before(cue)))
        self._titles.hear(before.hop, cue.title, self.start.hop if self.start else math.inf)
        if decision.state != "music":
            self._hear_break(decision.state)
            return
        if not self.start:
            self.start = self._last_music = before.just_before(cue)
        elif (pause := self._break) and not pause.is_over:
            if not pause.resumed:
                self.suspected = pause.resumed = before.just_before(cue)
            clear, heard = self.now.clear - pause.resumed.clear, self.now.hop - pause.resumed.hop
            pause.is_over = clear >= _CLEAR_TO_RESUME or heard >= _ANY_TO_RESUME
        if decision.admitted:
            self._last_music = self.now

    def consider(self, log_odds: Sequence[float]) -> None:
        """At the end of a step, with the log-odds of the latest moments, the latest first."""
        for lag, (moment, latest) in enumerate(zip(reversed(self._moments), log_odds, strict=False), start=1):
            moment.log_odds = latest if lag <= 2 else moment.log_odds + (latest - moment.log_odds) / (lag - 1)
        if not self.start:
            return
        if self.suspected or max(moment.log_odds for moment in self._moments) > _TO_CUT - _PAUSE_BONUS:
            for moment in self._peaks():
                if self._is_confirmed(moment):
                    self._settle_before(moment.mark)
                    self._cut_at(moment.mark)
            self._update_suspicion()
        while self._titles.pending and self._titles.pending[0].hop + _TITLE_WAIT_HOPS <= self.now.hop:
            self._settle(self._titles.pending[0], self.now, Claim.NEW_SONG)

    @property
    def basis(self) -> Mark | None:
        """The label rests on the music since this mark: a step after a cut, as that step holds both recordings."""
        start = self.suspected or self.start
        if start is not self._based_on:
            self._based_on, self._basis = start, start and self._step_after(start)
        return self._basis

    def suspect_now(self) -> None:
        self.suspected = self.start and self.now

    def finish(self, cut: Cut) -> None:
        """End the track that is playing."""
        if self._break and not self._break.resumed:
            self._end(self._break.began, self._break.cut)
        elif self.start:
            self._end(self._last_music if self._last_music.hop + STEP_HOPS < self.now.hop else self.now, cut)

    def _hear_break(self, state: State) -> None:
        if not self.start:
            return
        if not self._break or self._break.is_over:
            self._break = _Break(self._last_music)
        self._break.resumed = None
        self._break.hops[state] += 1
        if sum(count / _LONG_BREAK_HOPS[each] for each, count in self._break.hops.items()) >= 1:
            self._end(self._break.began, self._break.cut)

    def _end(self, end: Mark, cut: Cut) -> None:
        """With no more to come, a boundary that is still open is judged as it stands."""
        self._settle_before(end)
        for moment in self._peaks():
            is_a_lead_in = cut != "end" and end.hop - moment.mark.hop <= _LEAD_IN_HOPS
            if moment.mark.hop < end.hop - STEP_HOPS and self._excess(moment, leads_to_break=is_a_lead_in) > 0:
                self._close(moment.mark, cut if is_a_lead_in else self._reason(moment.mark))
                self.start = moment.mark
        self._close(end, cut)
        self.start = self.suspected = self._break = None

    def _peaks(self) -> list[_Moment]:
        """The moments of the track that are likelier boundaries than their neighbours, the oldest first."""
        assert self.start
        moments, earliest = list(self._moments), self.start.hop + _PEAK_RADIUS * STEP_HOPS
        log_odds = [moment.log_odds for moment in moments]
        return [
            moment
            for index, moment in enumerate(moments)
            if moment.log_odds > _FAINTEST
            and moment.mark.hop > earliest
            and moment.log_odds == max(log_odds[max(0, index - _PEAK_RADIUS) : index + _PEAK_RADIUS + 1])
        ]

    def _step_after(self, mark: Mark) -> Mark:
        """Or the mark itself, if that would leave too little music to name."""
        later = (moment.mark for moment in self._moments if moment.mark.hop == mark.hop + STEP_HOPS)
        return next((each for each in later if self.now.admitted - each.admitted > 1), mark)

    def _lag(self, mark: Mark) -> int:
        return (self.now.hop - mark.hop) // STEP_HOPS

    def _excess(self, moment: _Moment, *, leads_to_break: bool = False) -> float:
        """By how much a moment's log-odds pass the threshold for a cut there."""
        assert self.start
        mark, titles = moment.mark, self._titles
        age = mark.hop - self.start.hop
        threshold = _TO_CUT + (
            _JINGLE_PENALTY if age < SHORTEST_TRACK_HOPS else _YOUNG_PENALTY if age < _YOUNG_HOPS else 0
        )
        if age >= SHORTEST_TRACK_HOPS and titles.are_reliable and not (titles.announce(mark.hop) or leads_to_break):
            threshold = _TO_CUT_AGAINST_TITLES
        if (pause := self._break) and pause.is_near(mark):
            if pause.hops["silence"]:
                threshold -= _PAUSE_BONUS
            elif pause.hops["speech"] and pause.is_over:
                threshold = max(threshold, _TO_CUT_NEAR_TALK)
        return moment.log_odds - threshold

    def _is_confirmed(self, moment: _Moment) -> bool:
        lag = self._lag(moment.mark)
        if self._break and not self._break.is_over and self._break.is_near(moment.mark):
            return False
        if lag >= LAGS:
            return self._excess(moment) > 0
        # With titles, the wait shows which of them came with the boundary.
        return lag >= _EARLY_LAG and not self._titles.current and self._excess(moment) > _TO_CUT_EARLY

    def _update_suspicion(self) -> None:
        suspected, self.suspected = self.suspected, None
        for moment in self._peaks():
            if self._lag(moment.mark) >= LAGS:
                continue
            if suspected and abs(suspected.hop - moment.mark.hop) <= _PEAK_RADIUS * STEP_HOPS:
                self.suspected = suspected if moment.log_odds > _TO_KEEP_SUSPECTING else self.suspected
            elif moment.log_odds > self._to_suspect and self._lag(moment.mark) > 1:
                self.suspected = moment.mark
        if suspected and not self.suspected and self._lag(suspected) < 2:  # too soon to dismiss
            self.suspected = suspected

    def _settle_before(self, end: Mark) -> None:
        """The track ends before these titles have had their wait, so they are hints at most."""
        while self._titles.pending and self._titles.pending[0].hop < end.hop - REACH_HOPS:
            self._settle(self._titles.pending[0], end, Claim.HINT)

    def _settle(self, announcement: Announcement, end: Mark, most: Claim) -> None:
        """All that could have come with a title has been heard, and none of it was a plain boundary."""
        assert self.start
        hop, titles = announcement.hop, self._titles
        if self.start.hop > hop or announcement.could_belong_to(self.start.hop):
            titles.explain(self.start.hop)
            return
        earliest = max(hop - REACH_HOPS, self.start.hop + SHORTEST_TRACK_HOPS)
        latest = min(hop + REACH_HOPS, end.hop - SHORTEST_TRACK_HOPS)
        near = [moment for moment in self._moments if earliest <= moment.mark.hop <= latest]
        best = max(near, key=lambda moment: moment.log_odds, default=None)
        claim = min(titles.claim_of(announcement), most)
        if best and best.log_odds > _TO_CUT_WITH_TITLE[claim]:
            self._cut_at(best.mark)
        elif near and claim == Claim.NEW_SONG and " - " in announcement.title:
            # The sound gives no hint, but one song's title has given way to another's.
            self._cut_at(min(near, key=lambda moment: abs(moment.mark.hop - hop)).mark)
        else:
            titles.dismiss(announcement)

    def _reason(self, mark: Mark) -> Cut:
        return "title" if self._titles.announce(mark.hop) else "sound"

    def _cut_at(self, mark: Mark) -> None:
        pause = self._break
        # New music that began before some words has them over its intro.
        is_over_intro = pause and pause.cut == "talk" and mark.hop <= pause.began.hop - STEP_HOPS
        if pause and pause.resumed and pause.is_near(mark) and not is_over_intro:
            self._close(pause.began, pause.cut)
            self.start, self._break = pause.resumed, None
        else:
            self._close(mark, self._reason(mark))
            self.start = mark
        self._titles.explain(mark.hop)
        if self.suspected and self.suspected.hop <= self.start.hop + _PEAK_RADIUS * STEP_HOPS:
            self.suspected = None

    def _close(self, end: Mark, cut: Cut) -> None:
        assert self.start
        music, clear = end.music - self.start.music, end.clear - self.start.clear
        # Beside talk, music that is never clear is a bed. Elsewhere it may be a song in a crowded room.
        is_beside_talk = cut == "talk" or music < end.hop - self.start.hop
        if (clear if is_beside_talk else music) >= SHORTEST_TRACK_HOPS:
            title = self._titles.of_track(self.start.hop, end.hop)
            self.ended.append(Span(self.number, self.start, end, title, cut))
            self.number += 1
