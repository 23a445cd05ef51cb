"""Choosing a library's tracks by genre, tempo, mood or example."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..common.genres import genre_key
from ..errors import GenredError, UsageError
from .hearing import Verdict
from .index import Files, Index
from .m3u import fits_a_line
from .ranges import Range
from .similar import find_similar

MOST_ALIKE = 25


@dataclass(frozen=True)
class Wish:
    """A track must have one of the `genres`, if there are any, and lie in all the `ranges`."""

    genres: frozenset[str]
    ranges: Mapping[str, Range]
    like: Path | None = None

    def admits(self, verdict: Verdict) -> bool:
        if verdict.state != "music" or (self.genres and verdict.genre not in self.genres):
            return False
        return all(wanted.holds(getattr(verdict, name)) for name, wanted in self.ranges.items())


def match_genres(typed: Iterable[str], labels: Sequence[str]) -> frozenset[str]:
    """The model's labels for these names, or lists of names, in any spelling."""
    keys = {genre_key(label) for label in labels}
    names = [name for text in typed for name in ([text] if genre_key(text) in keys else text.split(","))]
    for name in names:
        if genre_key(name) not in keys:
            raise UsageError(f"the model has no genre {name.strip()!r}; choose from {', '.join(sorted(labels))}")
    return frozenset(label for label in labels if genre_key(label) in map(genre_key, names))


def choose_tracks(files: Files, wish: Wish, index: Index, *, limit: int | None, shuffle: bool) -> list[str]:
    """In the library's order, or nearest first. Shuffling draws from all that match, or else orders the nearest."""
    entries = [match.entry for match in find_similar(wish.like, files, index)] if wish.like else index.readable(files)
    heard = [(entry.name, entry.verdict) for entry in entries if isinstance(entry.verdict, Verdict)]
    matches = [path for path, verdict in heard if wish.admits(verdict)]
    if not matches:
        raise GenredError(_explain_no_match([verdict for _, verdict in heard], wish))
    if shuffle and not wish.like:
        random.shuffle(matches)
    listable = (path for path in matches if _is_listable(path, index.report))
    if not (chosen := list(islice(listable, limit or (MOST_ALIKE if wish.like else None)))):
        raise GenredError("no track that matches has a name that a playlist can hold; rename them")
    if shuffle and wish.like:
        random.shuffle(chosen)
    return chosen


def _is_listable(path: str, report: Callable[[str], None]) -> bool:
    if not (fits := fits_a_line(path)):
        report(f"left out {path}: a playlist cannot hold a name with a line break, or a space at its end")
    return fits


def _explain_no_match(verdicts: Sequence[Verdict], wish: Wish) -> str:
    music = [verdict for verdict in verdicts if verdict.state == "music"]
    alone = {"genre": Wish(wish.genres, {})} if wish.genres else {}
    alone |= {name: Wish(frozenset(), {name: wanted}) for name, wanted in wish.ranges.items()}
    if not music:
        return f"no track matches: the library has no {'other ' * bool(wish.like)}music"
    counts = ", ".join(f"{sum(map(part.admits, music))} by --{name}" for name, part in alone.items())
    return f"no track matches: of {len(music)}, {counts}; ask for a wider choice"
