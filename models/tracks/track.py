"""A track that has ended."""

from collections.abc import Container
from dataclasses import dataclass

from ...protocol import Cut
from ..model import Model
from .label import least_to_keep
from .segmenter import Span


@dataclass(frozen=True, kw_only=True)
class Track:
    """`track` is its number in the stream. `start` and `end` are positions, and the genre rests on all between them."""

    track: int
    start: float
    end: float
    title: str | None
    genre: str | None
    confidence: float | None
    scores: dict[str, float]
    tags: dict[str, float]
    tempo: float | None
    energy: float | None
    valence: float | None
    cut: Cut


def judge(span: Span, model: Model, named: Container[str], tempo: float | None) -> Track:
    """A genre that was `named` while the track played keeps the lower threshold that a label has once it is shown."""
    summary = span.end.tally_since(span.start).summarise(model)
    genre = summary.genre
    best = max(summary.scores, key=summary.scores.__getitem__, default="")
    if best in named and summary.scores[best] >= least_to_keep(len(summary.scores)):
        genre = best
    return Track(
        track=span.number,
        start=span.start.cue.position,
        end=span.end.cue.position,
        title=span.title,
        genre=genre,
        confidence=summary.scores[genre] if genre else None,
        scores=summary.scores,
        tags=summary.tags,
        tempo=tempo,
        energy=summary.energy,
        valence=summary.valence,
        cut=span.cut,
    )
