"""Settling: rewriting spans so that a play's time counts for its final genre, and the time between plays as a break.

Only audio is relabelled. Outages and unknown time stay as they are.
"""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from ...common.breaks import NEXT_TRACK, PREVIOUS_TRACK, SHORTEST_TRACK_SECONDS, SLIVER_SECONDS, Run, book
from ...common.units import HOP_SECONDS
from . import plays, store
from .plays import Play
from .store import Span, Stretch

# Stations change a title up to 20 s before or after its track.
TITLE_SECONDS = 25.0
# How much of a break is read on each side of a change, to tell a jingle from a bed and to find a stray title.
_CONTEXT_SECONDS = 60.0


def settle(
    database: sqlite3.Connection, stream: int, start: float, end: float, trackless: Sequence[Stretch] = ()
) -> None:
    """Call this when a play, or audio near one, has been stored in this time. Either may come first.

    Music that is long enough for a track may be one that is still playing, or whose event was lost. It keeps its
    labels, unless it lies in a `trackless` stretch: one from which no track is missing.
    """
    near = plays.around(database, stream, start, end)
    for play in near:
        if play.start <= end and play.end >= start:
            _assign_to_play(database, play, play.start, play.end)
    for before, after in pairwise([None, *near, None]):
        gap = _Gap(database, before, after, trackless)
        if gap.start < gap.end and gap.start <= end and gap.end >= start:
            # A break may last for days, so only the part that changed and its ends are read.
            edges = [(edge, edge) for edge in (gap.start, gap.end) if math.isfinite(edge) and not start <= edge <= end]
            for first, last in [(start, end), *edges]:
                gap.settle(stream, first - _CONTEXT_SECONDS, last + _CONTEXT_SECONDS)


@dataclass(frozen=True)
class _Gap:
    """The time between two plays, either of which may be missing."""

    database: sqlite3.Connection
    before: Play | None
    after: Play | None
    trackless: Sequence[Stretch]

    @property
    def start(self) -> float:
        return self.before.end if self.before else -math.inf

    @property
    def end(self) -> float:
        return self.after.start if self.after else math.inf

    def settle(self, stream: int, start: float, end: float) -> None:
        spans = store.spans_in(self.database, stream, max(start, self.start), min(end, self.end))
        for audio in _unbroken_audio(store.within(spans, self.start, self.end)):
            for runs in self._breaks(audio):
                self._book(runs)

    def _breaks(self, audio: list[Span]) -> Iterator[list[list[Span]]]:
        """The parts of unbroken audio that surely hold no track, each as runs of one state."""
        runs = [list(run) for _, run in groupby(audio, lambda span: span.state)]
        for may_be_track, its_runs in groupby(runs, lambda run: self._may_be_track(run, audio)):
            if not may_be_track:
                yield list(its_runs)

    def _may_be_track(self, run: list[Span], audio: list[Span]) -> bool:
        start, end = run[0].start, run[-1].end
        is_trackless = any(first - HOP_SECONDS <= start and end <= last + HOP_SECONDS for first, last in self.trackless)
        if run[0].state != "music" or is_trackless:
            return False
        follows_play, precedes_play = start == self.start, end == self.end
        if (follows_play or start > audio[0].start) and (precedes_play or end < audio[-1].end):
            return end - start >= SHORTEST_TRACK_SECONDS
        # It may go on beyond what was heard.
        return end - start >= SLIVER_SECONDS or not (follows_play or precedes_play)

    def _book(self, runs: list[list[Span]]) -> None:
        start, end = runs[0][0].start, runs[-1][-1].end
        before, after = self.before if start == self.start else None, self.after if end == self.end else None
        lengths = [Run(run[0].state, run[-1].end - run[0].start) for run in runs]
        states = book(lengths, after_track=bool(before), before_track=bool(after))
        if play := {PREVIOUS_TRACK: before, NEXT_TRACK: after}.get(states[0]):
            _assign_to_play(self.database, play, min(start, play.start), max(end, play.end))
            return
        spans = _joined(
            [replace(span, state=state, genre="") for run, state in zip(runs, states, strict=True) for span in run]
        )
        if before:
            _drop_stray_title(spans, before.title)
        if after:
            _drop_stray_title(spans[::-1], after.title)
        for span in _joined(spans):
            _relabel(self.database, span)


def _unbroken_audio(spans: list[Span]) -> list[list[Span]]:
    pieces: list[list[Span]] = []
    for span in spans:
        if span.is_audio and pieces and pieces[-1][-1].end == span.start:
            pieces[-1].append(span)
        elif span.is_audio:
            pieces.append([span])
    return pieces


def _joined(unbroken: list[Span]) -> list[Span]:
    alike = (list(spans) for _, spans in groupby(unbroken, lambda span: span.label))
    return [replace(spans[0], end=spans[-1].end) for spans in alike]


def _drop_stray_title(outwards: list[Span], title: str) -> None:
    """Remove a play's title from the edge of a break, where stations show it early or late. The edge comes first."""
    near: list[Span] = []
    for span in outwards:
        reach = TITLE_SECONDS if near and near[-1].title == title != "" else SLIVER_SECONDS
        if span.state != outwards[0].state or sum(each.seconds for each in near) >= reach:
            break
        near.append(span)
    kept = "" if (near[-1].state, near[-1].title) == ("music", title) else near[-1].title
    for span in near:
        span.title = kept


def _assign_to_play(database: sqlite3.Connection, play: Play, start: float, end: float) -> None:
    """Count this time for a play, in one span with any sliver that it was given before."""
    own = Span(play.stream, start, end, "music", play.genre, play.title)
    for span in store.spans_in(database, play.stream, start, end):
        if span.label == own.label:
            own.start = span.start if 0 < start - span.start < SLIVER_SECONDS else own.start
            own.end = span.end if 0 < span.end - end < SLIVER_SECONDS else own.end
    _relabel(database, own)


def _relabel(database: sqlite3.Connection, label: Span) -> None:
    """The audio in `label`'s time takes its state, genre and title, as one span for as long as it is unbroken."""
    old = [span for span in store.spans_in(database, label.stream, label.start, label.end) if span.is_audio]
    pieces = _unbroken_audio(store.within(old, label.start, label.end))
    inside = [replace(label, start=piece[0].start, end=piece[-1].end) for piece in pieces]
    outside = store.within(old, -math.inf, label.start) + store.within(old, label.end, math.inf)
    store.rewrite(database, old, inside + outside)
