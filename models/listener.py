"""Follows streams hop by hop. The daemon and the classifier both run on this."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import require_range
from ..features.batch import Batch, Memory
from ..units import HOP_SECONDS, Array
from .gate import SILENCE_DB, SILENCE_SECONDS, Gate, Passage, State
from .model import QUIETEST_DB, Model, describe
from .summary import Tally
from .tracker import Tracker
from .window import Window

LONGEST_WINDOW = 600.0


@dataclass(frozen=True, kw_only=True)
class Listening:
    """How a stream is followed. Times are in seconds."""

    window: float = 10.0
    silence_db: float = SILENCE_DB
    silence_seconds: float = SILENCE_SECONDS

    def __post_init__(self) -> None:
        require_range("window", self.window, 1, LONGEST_WINDOW)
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


class Listener:
    """One stream's state in every stage."""

    def __init__(self, model: Model, listening: Listening) -> None:
        self.model = model
        self.hops = 0
        self.memory: Memory = {}
        self.gate = Gate(silence_db=listening.silence_db, silence_seconds=listening.silence_seconds)
        self.window = Window(round(listening.window / HOP_SECONDS))
        self.tracker = Tracker()
        self.tally: Tally | None = None


def admit(listeners: Sequence[Listener], audio: Array) -> tuple[Array, list[list[Passage]], Array]:
    """The stages before the window: each hop's level, passage and vector, by stream."""
    model = listeners[0].model
    level_db, rows = describe(model.front_end, Batch(audio, [listener.memory for listener in listeners]))
    vectors = model.vectors(rows.reshape(-1, *rows.shape[2:])).reshape(*level_db.shape, -1)
    passages = [listener.gate.run(levels) for listener, levels in zip(listeners, level_db, strict=True)]
    for listener, its_passages, its_vectors in zip(listeners, passages, vectors, strict=True):
        if listener.tally:
            listener.tally.add(its_passages, its_vectors)
    return level_db, passages, vectors


def listen(listeners: Sequence[Listener], audio: Array) -> list[list[Reading]]:
    """A reading for each hop of (streams, hops, HOP) `audio`. The listeners must share one model."""
    model = listeners[0].model
    level_db, passages, vectors = admit(listeners, audio)
    sums = np.empty((level_db.size, vectors.shape[-1]), np.float32)
    lengths: list[int] = []
    readings: list[list[Reading]] = []
    scored: list[tuple[Listener, Reading]] = []
    for listener, levels, its_passages, its_vectors in zip(
        listeners, level_db.tolist(), passages, vectors, strict=True
    ):
        readings.append([])
        for level, (state, admitted), vector in zip(levels, its_passages, its_vectors, strict=True):
            listener.hops += 1
            readings[-1].append(reading := Reading(listener.hops * HOP_SECONDS, state, level))
            if admitted:
                listener.window.push(vector)
            elif state != "music":
                listener.window.clear()
            if len(listener.window):
                sums[len(scored)] = listener.window.sum
                lengths.append(len(listener.window))
                scored.append((listener, reading))
    if scored:
        probabilities = model.probabilities(sums[: len(scored)], np.array(lengths))
        for (listener, reading), length, scores in zip(scored, lengths, probabilities, strict=True):
            if length == 1:
                listener.tracker.reset()
            reading.scores = dict(zip(model.labels, scores.tolist(), strict=True))
            if (label := listener.tracker.step(scores)) is not None:
                reading.genre = model.labels[label]
                reading.confidence = reading.scores[reading.genre]
    return readings
