"""A long recording as stretches of one state and genre."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..audio.decode import file_hops
from ..common.text import heard_as
from ..common.units import HOP_SECONDS
from ..protocol import State
from .classifier import Classifier
from .listening import Listening, Reading
from .model import Model
from .summary import Summary

# How long a live label may take to be named; a recording's start of a stretch need not wait for it.
_NAMING_SECONDS = 15.0


@dataclass
class Stretch:
    """`confidence` is the mean over the hops that had the genre."""

    start: float
    end: float
    state: State
    genre: str | None
    confidence: float | None = None

    @property
    def label(self) -> str:
        return heard_as(self.state, self.genre)


def stretches(readings: Iterable[Reading]) -> list[Stretch]:
    """The stable label's spans. The few unsure seconds before a genre is named count as that genre."""
    spans: list[Stretch] = []
    hops = 0
    for reading in readings:
        last = spans[-1] if spans else None
        if not last or (last.state, last.genre) != (reading.state, reading.genre):
            start, hops = reading.position - HOP_SECONDS, 0
            if (
                last
                and reading.genre
                and (last.state, last.genre) == ("music", None)
                and start - last.start <= _NAMING_SECONDS
            ):
                start = spans.pop().start
            spans.append(last := Stretch(start, start, reading.state, reading.genre))
        last.end, hops = reading.position, hops + 1
        if reading.confidence is not None:
            last.confidence = ((last.confidence or 0) * (hops - 1) + reading.confidence) / hops
    return spans


def file_timeline(path: Path, model: Model, listening: Listening) -> tuple[Summary, list[Stretch]]:
    classifier = Classifier(model, listening)
    spans = stretches(reading for hops in file_hops(path) for reading in classifier.feed_hops(hops))
    return classifier.summary(), spans
