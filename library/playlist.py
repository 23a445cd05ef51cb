"""Choosing a library's tracks by genre, tempo, mood or example."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..common.genres import genre_key
from ..errors import GenredError, UsageError
from .analysis import Result
from .index import Files, Index
from .m3u import fits_a_line
from .ranges import Range
from .similar import find_similar

DEFAULT_NEAREST = 25


@dataclass(frozen=True)
class Criteria:
    """A track must have one of the `genres`, if there are any, and lie in all the `ranges`."""

    genres: frozenset[str]
    ranges: Mapping[str, Range]
    like: Path | None = None

    def matches(self, result: Result) -> bool:
        if result.state != "music" or (self.genres and result.genre not in self.genres):
            return False
        return all(wanted.holds(getattr(result, name)) for name, wanted in self.ranges.items())


def match_genres(typed: Iterable[str], labels: Sequence[str]) -> frozenset[str]:
    """The model's labels for these names, or lists of names, in any spelling."""
    keys = {genre_key(label) for label in labels}
    names = [name for text in typed for name in ([text] if genre_key(text) in keys else text.split(","))]
    for name in names:
        if genre_key(name) not in keys:
            raise UsageError(f"the model has no genre {name.strip()!r}; choose from {', '.join(sorted(labels))}")
    return frozenset(label for label in labels if genre_key(label) in map(genre_key, names))


def choose_tracks(files: Files, criteria: Criteria, index: Index, *, limit: int | None, shuffle: bool) -> list[str]:
    """In the library's order, or nearest first. Shuffling draws from all that match, or else orders the nearest."""
    entries = (
        [match.entry for match in find_similar(criteria.like, files, index)] if criteria.like else index.readable(files)
    )
    analysed = [(entry.name, entry.result) for entry in entries if isinstance(entry.result, Result)]
    matches = [path for path, result in analysed if criteria.matches(result)]
    if not matches:
        raise GenredError(_explain_no_match([result for _, result in analysed], criteria))
    if shuffle and not criteria.like:
        random.shuffle(matches)
    listable = (path for path in matches if _is_listable(path, index.report))
    if not (chosen := list(islice(listable, limit or (DEFAULT_NEAREST if criteria.like else None)))):
        raise GenredError("no track that matches has a name that a playlist can hold; rename them")
    if shuffle and criteria.like:
        random.shuffle(chosen)
    return chosen


def _is_listable(path: str, report: Callable[[str], None]) -> bool:
    if not (fits := fits_a_line(path)):
        report(f"left out {path}: a playlist cannot hold a name with a line break, or a space at its end")
    return fits


def _explain_no_match(results: Sequence[Result], criteria: Criteria) -> str:
    music = [result for result in results if result.state == "music"]
    alone = {"genre": Criteria(criteria.genres, {})} if criteria.genres else {}
    alone |= {name: Criteria(frozenset(), {name: wanted}) for name, wanted in criteria.ranges.items()}
    if not music:
        return f"no track matches: the library has no {'other music' if criteria.like else 'music'}"
    counts = ", ".join(f"{sum(map(part.matches, music))} by --{name}" for name, part in alone.items())
    return f"no track matches: of {len(music)}, {counts}; ask for a wider choice"
