"""Follows streams hop by hop. The daemon and the classifier both run on this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import require_range
from ..features.batch import Batch, Memory
from ..units import HOP_SECONDS, Array
from .gate import SILENCE_DB, SILENCE_SECONDS, Gate, Passage, State
from .model import QUIETEST_DB, Model, describe
from .summary import Tally
from .tracker import STEADINESS, Tracker
from .window import Window

LONGEST_WINDOW = 600.0


@dataclass(frozen=True, kw_only=True)
class Listening:
    """How a stream is followed. Times are in seconds; `steadiness` runs from 0 (quick) to 1 (steady)."""

    window: float = 20.0
    steadiness: float = STEADINESS
    silence_db: float = SILENCE_DB
    silence_seconds: float = SILENCE_SECONDS

    def __post_init__(self) -> None:
        require_range("window", self.window, 1, LONGEST_WINDOW)
        require_range("steadiness", self.steadiness, 0, 1)
        require_range("silence_db", self.silence_db, QUIETEST_DB + 1, 0)
        require_range("silence_seconds", self.silence_seconds, 0, 3600)


@dataclass(slots=True)
class Reading:
    """What was heard up to the end of one hop, `position` seconds into the audio."""

    position: float
    state: State
    level_db: float
    genre: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)


class Listener:
    """One stream's state in every stage."""

    def __init__(self, model: Model, listening: Listening) -> None:
        self.model = model
        self.hops = 0
        self.memory: Memory = {}
        self.gate = Gate(
            model.detector.least_clarity, silence_db=listening.silence_db, silence_seconds=listening.silence_seconds
        )
        self.window = Window(round(listening.window / HOP_SECONDS))
        self.tracker = Tracker(listening.steadiness)
        self.tally: Tally | None = None


class _Scored(NamedTuple):
    tracker: Tracker
    reading: Reading
    length: int
    passage: Passage


def admit(listeners: Sequence[Listener], audio: Array) -> tuple[Array, list[list[Passage]], Array]:
    """The stages before the window: each hop's level, passage and vector, by stream."""
    model = listeners[0].model
    batch = Batch(audio, [listener.memory for listener in listeners])
    hops = describe(model.front_end, model.detector, batch)
    vectors = model.vectors(hops)
    heard = zip(listeners, hops["level_db"], hops["sounds"], hops["clarity"], strict=True)
    passages = [listener.gate.run(*its_hops) for listener, *its_hops in heard]
    for listener, its_passages, its_vectors in zip(listeners, passages, vectors, strict=True):
        if listener.tally:
            listener.tally.add(its_passages, its_vectors)
    return hops["level_db"], passages, vectors


def listen(listeners: Sequence[Listener], audio: Array) -> list[list[Reading]]:
    """A reading for each hop of (streams, hops, HOP) `audio`. The listeners must share one model."""
    return follow(listeners, *admit(listeners, audio))


def follow(
    listeners: Sequence[Listener], level_db: Array, passages: list[list[Passage]], vectors: Array
) -> list[list[Reading]]:
    """The stages from the window on. Each window is scored together with its latest hop, which the tracker needs."""
    sums = np.empty((level_db.size, 2, vectors.shape[-1]), np.float32)
    readings: list[list[Reading]] = []
    scored: list[_Scored] = []
    for stream, listener in enumerate(listeners):
        readings.append([])
        window = listener.window
        for level, passage, vector in zip(level_db[stream].tolist(), passages[stream], vectors[stream], strict=True):
            listener.hops += 1
            readings[-1].append(reading := Reading(listener.hops * HOP_SECONDS, passage.state, level))
            if passage.admitted:
                window.push(vector)
            elif passage.state != "music":
                window.clear()
            if len(window):
                sums[len(scored), 0], sums[len(scored), 1] = window.sum, vector
                reading.tags = listener.model.tags(window.sum, len(window))
                scored.append(_Scored(listener.tracker, reading, len(window), passage))
    if scored:
        _name_genres(listeners[0].model, scored, sums[: len(scored)])
    return readings


def _name_genres(model: Model, scored: list[_Scored], sums: Array) -> None:
    lengths = np.array([(entry.length, 1) for entry in scored]).ravel()
    probabilities, margins = model.assess(sums.reshape(len(lengths), -1), lengths)
    pairs = zip(*(part.reshape(len(scored), 2, -1).tolist() for part in (probabilities, margins)), strict=True)
    for (tracker, reading, length, passage), ((scores, hop), (margin, hop_margin)) in zip(scored, pairs, strict=True):
        if passage.admitted:
            tracker.step(hop, hop_margin, scores, margin, length)
        reading.scores = dict(zip(model.labels, scores, strict=True))
        if tracker.label is not None and passage.clear:
            reading.genre, reading.confidence = model.labels[tracker.label], tracker.confidence
