"""Copying a stream from one history into another, where that has an outage or nothing."""

import math
import sqlite3
from collections import Counter
from dataclasses import dataclass, replace

from . import joining, plays, store
from .settling import TITLE_SECONDS, settle
from .store import Span, Stretch

# Gaps up to this long are closed: a file loses its last partial hop, and --at is given only to the second.
_SEAM_SECONDS = 1.0


@dataclass
class Merged:
    """`filled` is the time that was copied, and `skipped` that which already had audio.

    `plays` counts the new ones, and `extended` the stored ones that grew.
    """

    filled: list[Stretch]
    skipped: list[Stretch]
    plays: int
    extended: int


def merge(source: sqlite3.Connection, target: sqlite3.Connection, stream: int) -> Merged:
    """`source` holds one stream's unbroken audio, and `stream` is the target's. Call this inside a transaction."""
    ((source_stream,),) = source.execute("SELECT id FROM streams").fetchall()
    recorded = [replace(span, stream=stream) for span in store.spans_in(source, source_stream, -math.inf, math.inf)]
    _close_seams(target, recorded)
    start, end = recorded[0].start, recorded[-1].end
    audio = [span for span in store.spans_in(target, stream, start, end) if span.is_audio]
    free = store.gaps(audio, start, end)
    for first, last in free:
        outages = store.spans_in(target, stream, first, last)
        kept = store.within(outages, -math.inf, first) + store.within(outages, last, math.inf)
        store.rewrite(target, outages, kept + store.within(recorded, first, last))

    added = []
    for play in plays.starting(source, source_stream, -math.inf, math.inf):
        title = play.title or _title_among(store.within(audio, play.start, play.end))
        own = replace(play, stream=stream, title=title)
        has_new_audio = any(first < play.end and play.start < last for first, last in free)
        if (has_new_audio or joining.is_partly_stored(target, own)) and (change := joining.add(target, own)):
            added.append(change)
    for first, last in [*((change.start, change.end) for change in added), *free]:
        settle(target, stream, first, last)
    skipped = store.gaps([Span(stream, *gap, "") for gap in free], start, end)
    new = sum(change.is_new for change in added)
    return Merged(
        free, [(first, last) for first, last in skipped if last - first >= _SEAM_SECONDS], new, len(added) - new
    )


def _close_seams(target: sqlite3.Connection, recorded: list[Span]) -> None:
    """Stretch a recording to audio that all but touches it, or files that follow on would have unknown time between."""
    first, last = recorded[0], recorded[-1]
    for span in store.spans_in(target, first.stream, first.start - _SEAM_SECONDS, first.start)[-1:]:
        first.start = min(first.start, span.end) if span.is_audio else first.start
    for span in store.spans_in(target, last.stream, last.end, last.end + _SEAM_SECONDS)[:1]:
        last.end = max(last.end, span.start) if span.is_audio else last.end


def _title_among(spans: list[Span]) -> str:
    """The title that the station showed in the part of a play that was heard live, if it is not a neighbour's."""
    seconds: Counter[str] = Counter()
    for span in spans:
        seconds[span.title] += round(span.seconds)
    return next((title for title, length in seconds.most_common() if title and length > TITLE_SECONDS), "")
