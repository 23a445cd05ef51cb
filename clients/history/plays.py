"""Plays: the tracks that have ended on each stream. A stream's plays never overlap."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace

from ...protocol import Track


@dataclass(frozen=True)
class Play:
    """A row of `plays`, in order. A missing genre or title is empty. A new column needs a default, for older files."""

    stream: int
    start: float
    end: float
    track: int
    genre: str
    confidence: float | None
    title: str
    cut: str
    model: str
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    corrected_from: str | None = None
    """The model's genre, once a person has given the play one."""

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def is_cut_short(self) -> bool:
        """The audio stopped, so the song may have gone on."""
        return self.cut in ("end", "outage")

    @property
    def is_corrected(self) -> bool:
        return self.corrected_from is not None

    def corrected(self, genre: str) -> "Play":
        """A corrected genre has no confidence. The scores stay the model's."""
        models_genre = self.corrected_from if self.is_corrected else self.genre
        return replace(self, genre=genre, confidence=None, corrected_from=models_genre)

    @classmethod
    def of(cls, stream: int, event: Track) -> "Play":
        return cls(
            stream=stream,
            start=event.started,
            end=event.ended,
            track=event.track,
            genre=event.genre or "",
            confidence=event.confidence,
            title=event.title or "",
            cut=event.cut,
            model=event.model,
            tempo=event.tempo,
            energy=event.energy,
            valence=event.valence,
            scores=event.scores,
        )


_COLUMNS = [column.name for column in fields(Play)]
_SCORES = _COLUMNS.index("scores")
_INSERT = f"INSERT INTO plays ({', '.join(_COLUMNS)}) VALUES ({', '.join(f':{name}' for name in _COLUMNS)})"


def rewrite(database: sqlite3.Connection, old: Iterable[Play], new: Iterable[Play]) -> None:
    database.executemany("DELETE FROM plays WHERE (stream, start) = (?, ?)", ((p.stream, p.start) for p in old))
    for play in new:
        scores = {genre: round(score, 3) for genre, score in play.scores.items()}
        database.execute(_INSERT, vars(play) | {"scores": json.dumps(scores, separators=(",", ":"))})


def starting(
    database: sqlite3.Connection, stream: int, start: float, end: float, *, with_scores: bool = True
) -> Iterator[Play]:
    """Those that start in this time, in order. Parsing the scores is half of the work."""
    condition = "stream = ? AND start >= ? AND start < ? ORDER BY start"
    return _select(database, condition, stream, start, end, with_scores=with_scores)


def around(database: sqlite3.Connection, stream: int, start: float, end: float, *, beyond: int = 1) -> list[Play]:
    """Those that start in this time, and up to `beyond` more on each side, in order."""
    before = _select(database, "stream = ? AND start < ? ORDER BY start DESC LIMIT ?", stream, start, beyond)
    after = _select(database, "stream = ? AND start >= ? ORDER BY start LIMIT ?", stream, end, beyond)
    return [*reversed(list(before)), *starting(database, stream, start, end), *after]


def last_end(database: sqlite3.Connection, stream: int) -> float:
    return max((play.end for play in around(database, stream, math.inf, math.inf)), default=-math.inf)


def _select(database: sqlite3.Connection, condition: str, *values: float, with_scores: bool = True) -> Iterator[Play]:
    for row in database.execute(f"SELECT * FROM plays WHERE {condition}", values):
        columns = list(row)
        columns[_SCORES] = json.loads(row[_SCORES]) if with_scores else {}
        yield Play(*columns)
