"""Adding a play to those that are stored, so that a song that was heard in parts or twice is one play."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...common.breaks import SLIVER_SECONDS
from ...common.genres import LEAST_CONFIDENCE
from ...common.units import HOP_SECONDS
from . import plays
from .plays import Play

# Two analyses of one broadcast may place a boundary this far apart. Plays that overlap by more are the same play.
_BOUNDARY_SECONDS = 10.0
# The histogram intersection of two parts' scores, below which they are different songs.
# It is the highest, in steps of 0.05, that splits under 1 % of the training songs when they are cut at random.
_LEAST_SHARED_SCORE = 0.25
_TEMPO_TOLERANCE = 0.06
# One song's pulse may be counted at any of these metrical levels.
_TEMPO_RATIOS = (1, 4 / 3, 1.5, 2, 3)


class Added(NamedTuple):
    """The time in which plays changed. `is_new` is false if stored ones only grew."""

    start: float
    end: float
    is_new: bool


def add(database: sqlite3.Connection, play: Play) -> Added | None:
    """None if the play was there already. It is trimmed where it overlaps its neighbours."""
    stored = plays.around(database, play.stream, play.start, play.end)
    same = [other for other in stored if _is_same(play, other)]
    extended = _extended(same, play) if same else [play]
    if extended == same:
        return None
    others = [other for other in stored if other not in same]
    before = [other for other in others if other.start <= extended[0].start][-1:]
    after = [other for other in others if other.start > extended[0].start][:1]
    extended[0] = replace(extended[0], start=max([extended[0].start, *(other.end for other in before)]))
    extended[-1] = replace(extended[-1], end=min([extended[-1].end, *(other.start for other in after)]))
    if extended == same or any(each.seconds <= 0 for each in extended):
        return None
    if before and _continues_in(before[0], extended[0]):
        same.append(before[0])
        extended[0] = _merged([before[0], extended[0]])
    if after and _continues_in(extended[-1], after[0]):
        same.append(after[0])
        extended[-1] = _merged([extended[-1], after[0]])
    plays.rewrite(database, same, [_still_corrected(each, same) for each in extended])
    return Added(extended[0].start, extended[-1].end, not same)


def is_partly_stored(database: sqlite3.Connection, play: Play) -> bool:
    """Whether a stored play that was cut short seems to be a part of this one."""
    stored = plays.around(database, play.stream, play.start, play.end)
    return any(other.is_cut_short and _is_same(play, other) and _may_be_one(play, other) for other in stored)


def _still_corrected(play: Play, stored: list[Play]) -> Play:
    """A person's genre for a part holds for the whole, whatever the model says of the rest."""
    parts = [part for part in stored if part.is_corrected and _is_same(play, part)]
    if not parts:
        return play
    longest = max(parts, key=lambda part: part.seconds)
    return replace(play, genre=longest.genre, confidence=None, corrected_from=longest.corrected_from)


def _is_same(play: Play, other: Play) -> bool:
    shared = min(play.end, other.end) - max(play.start, other.start)
    return shared > min(_BOUNDARY_SECONDS, play.seconds / 2, other.seconds / 2)


def _extended(same: list[Play], play: Play) -> list[Play]:
    """The stored plays, with what `play` adds to them. A detected boundary between them is kept."""
    songs = [[same[0]]]
    for part in same[1:]:
        last = songs[-1][-1]
        if last.is_cut_short and not _titles_differ(last, part):
            songs[-1].append(part)
        else:
            songs.append([part])
    start = play.start if play.start < same[0].start - _BOUNDARY_SECONDS else same[0].start
    last = play if same[-1].is_cut_short and play.end > same[-1].end + HOP_SECONDS else same[-1]
    if len(songs) == 1 and (len(same) > 1 or (start, last.end) != (same[0].start, same[0].end)):
        # The play's scores already include the parts that it covers, so only the others are averaged in.
        beyond = [
            part
            for part in same
            if part.start < play.start - _BOUNDARY_SECONDS or part.end > play.end + _BOUNDARY_SECONDS
        ]
        title = next((part.title for part in same if part.title), play.title)
        extended = [replace(_merged([*beyond, play]), title=title)]
    else:
        extended = list(map(_merged, songs))
    extended[0] = replace(extended[0], start=start)
    extended[-1] = replace(extended[-1], end=last.end, cut=last.cut)
    return extended


def _continues_in(first: Play, second: Play) -> bool:
    return first.is_cut_short and second.start - first.end < SLIVER_SECONDS and _may_be_one(first, second)


def _may_be_one(first: Play, second: Play) -> bool:
    return not (_titles_differ(first, second) or _genres_differ(first, second) or _tempos_differ(first, second))


def _titles_differ(first: Play, second: Play) -> bool:
    return bool(first.title and second.title) and first.title != second.title


def _genres_differ(first: Play, second: Play) -> bool:
    """A song's halves often have neighbouring genres, so the scores decide where there are any."""
    if first.genre and first.genre == second.genre:
        return False
    if first.scores and second.scores:
        shared = sum(min(score, second.scores.get(genre, 0)) for genre, score in first.scores.items())
        return shared < _LEAST_SHARED_SCORE
    return bool(first.genre and second.genre)


def _tempos_differ(first: Play, second: Play) -> bool:
    if not (first.tempo and second.tempo):
        return False
    ratio = max(first.tempo, second.tempo) / min(first.tempo, second.tempo)
    return all(abs(ratio / level - 1) > _TEMPO_TOLERANCE for level in _TEMPO_RATIOS)


def _merged(parts: Sequence[Play]) -> Play:
    """From the first's start to the last's end. Each part weighs by its length."""
    if len(parts) == 1:
        return parts[0]
    longest_first = sorted(parts, key=lambda part: -part.seconds)
    genres = dict.fromkeys(genre for part in parts for genre in part.scores)
    scores = {
        genre: _mean(parts, [part.scores.get(genre, 0) if part.scores else None for part in parts]) or 0
        for genre in genres
    }
    named = [part.genre for part in longest_first if part.genre]
    genre = max(named, key=lambda genre: scores.get(genre, 0), default="")
    confidence = scores.get(genre, _mean(parts, [part.confidence if part.genre == genre else None for part in parts]))
    if confidence is not None and confidence < LEAST_CONFIDENCE:
        genre, confidence = "", None
    return replace(
        parts[0],
        end=parts[-1].end,
        cut=parts[-1].cut,
        genre=genre,
        confidence=confidence,
        scores=scores,
        title=next((part.title for part in parts if part.title), ""),
        model=longest_first[0].model,
        tempo=next((part.tempo for part in longest_first if part.tempo), None),
        energy=_mean(parts, [part.energy for part in parts]),
        valence=_mean(parts, [part.valence for part in parts]),
    )


def _mean(parts: Sequence[Play], values: Sequence[float | None]) -> float | None:
    known = [(part.seconds, value) for part, value in zip(parts, values, strict=True) if value is not None]
    return sum(weight * value for weight, value in known) / sum(weight for weight, _ in known) if known else None
