"""Follows streams hop by hop. The daemon and the classifier both run on this."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..common.units import HOP_SECONDS, Array
from ..features.batch import Batch, Memory
from ..features.signature import signature
from ..features.tempogram import novelty_curves
from ..features.texture import Texture
from ..protocol import Cut
from .character.mood import MoodGlide, mood, mood_part, mood_scores
from .character.tempo import PulseAnalyser, PulseWindow, TrackTempo
from .gate import Gate, GateDecision
from .listening import Listening, Reading
from .model import Model, describe
from .summary import Tally
from .tracker import Evidence, Tracker
from .tracks.boundaries import STEP_HOPS, boundary_detector, hop_rows
from .tracks.divider import Divider, Span
from .tracks.label import LastingClarity, TrackLabel
from .tracks.marks import Cue
from .tracks.track import Track, judge
from .window import Window

# The log-odds of a boundary at which the label and the window start afresh, at a steadiness of 0 and of 1.
_TO_SUSPECT = (-0.2, 1.0)


class Ended(NamedTuple):
    """A track, the stream's count of hops when its end became known, and the times of its first and last cues."""

    track: Track
    hops: int
    started: float | None
    ended: float | None


class _Unscored(NamedTuple):
    """What a reading's label needs. The hops are those of its window, and of the sum that the label rests on."""

    hop: int
    window_hops: int
    basis_hops: int
    is_admitted: bool
    is_clear: bool
    is_suspected: bool


class Listener:
    """One stream's state in every stage. Its owner empties `ended`."""

    def __init__(self, model: Model, listening: Listening, *, first_track: int = 1) -> None:
        self.model = model
        self.memory: Memory = {}
        self.gate = Gate(
            model.detector.least_clarity, silence_db=listening.silence_db, silence_seconds=listening.silence_seconds
        )
        self.window = Window(round(listening.window / HOP_SECONDS))
        steadiness = listening.steadiness
        self.divider = Divider(number=first_track, to_suspect=float(np.interp(steadiness, (0, 1), _TO_SUSPECT)))
        self.pulse, self.tempo, self._mood = PulseAnalyser(), TrackTempo(), MoodGlide()
        self.tally: Tally | None = None
        self.ended: list[Ended] = []
        self._labeller = TrackLabel(steadiness) if steadiness else Tracker()
        self._clarity = LastingClarity()
        self._named_at: dict[str, int] = {}
        self._music_hops = 0

    @property
    def hops(self) -> int:
        return self.divider.now.hop

    def note_gap(self) -> None:
        """The next hop does not follow on from the last. The window starts afresh, and the track may go on."""
        self.window.clear()
        self.divider.suspect_now()
        self._music_hops = 0

    def count_music(self, decisions: Sequence[GateDecision]) -> list[int]:
        """For each of the next hops, how many hops of music in a row end with it."""
        counts = []
        for decision in decisions:
            self._music_hops = self._music_hops + 1 if decision.state == "music" else 0
            counts.append(self._music_hops)
        return counts

    def finish(self, cut: Cut = "end") -> None:
        """End the track that is playing."""
        self.window.clear()
        self.divider.finish(cut)
        while self.divider.ended:
            self.judge(*self.take_span())

    def take_span(self) -> tuple[Span, int, float | None]:
        """The next track that has ended, with what `judge` needs of this moment."""
        span = self.divider.ended.pop(0)
        return span, self.hops, self.tempo.of_track(span.start.hop, span.end.hop)

    def judge(self, span: Span, hops: int, tempo: float | None) -> None:
        named = {genre for genre, hop in self._named_at.items() if hop > span.start.hop}
        self.ended.append(Ended(judge(span, self.model, named, tempo), hops, span.start.cue.time, span.end.cue.time))

    def advance_window(self, decision: GateDecision, vector: Array, sums: Array) -> _Unscored | None:
        """If there is a window to score, fills the two `sums`: the window's, and that which the label rests on."""
        window, now, basis = self.window, self.divider.now, self.divider.basis
        if decision.state != "music" or not basis:
            window.clear()
            self._clarity, self._mood = LastingClarity(), MoodGlide()
            self.tempo.interrupt()
            return None
        if decision.admitted:
            window.push(vector)
        window.keep_last(hops := now.admitted - basis.admitted)
        if not len(window):
            return None
        sums[0], is_clear = window.sum, decision.clear
        if isinstance(self._labeller, Tracker):
            sums[1], hops = vector, 1
        else:
            sums[1], is_clear = now.sum - basis.sum, self._clarity.step(decision)
        return _Unscored(now.hop, len(window), hops, decision.admitted, is_clear, bool(self.divider.suspected))

    def describe_music(self, reading: Reading) -> None:
        """Fills in what a reading in music has besides its genre."""
        start, window = self.divider.start, self.window
        assert start
        reading.tempo = self.tempo.now(start.hop, (self.divider.suspected or start).hop)
        if hops := len(window):
            reading.tags = self.model.tags(window.sum, hops)
            if in_window := mood(window.sum):
                self._mood.step(*in_window)
        reading.energy, reading.valence = self._mood.energy, self._mood.valence

    def name_genre(self, reading: Reading, unscored: _Unscored, window: Evidence, basis: Evidence) -> None:
        labeller, labels = self._labeller, self.model.labels
        if unscored.is_admitted:
            labeller.step(window, basis, is_suspected=unscored.is_suspected)
        reading.scores = dict(zip(labels, window.scores, strict=True))
        if labeller.label is not None and unscored.is_clear:
            reading.genre, reading.confidence = labels[labeller.label], labeller.confidence
            self._named_at[reading.genre] = unscored.hop


class _Unjudged(NamedTuple):
    listener: Listener
    span: Span
    hops: int
    tempo: float | None


class Admitted(NamedTuple):
    """What the stages before the window make of some hops, by stream. `log_odds` has a list for each step that ends."""

    level_db: Array
    decisions: list[list[GateDecision]]
    vectors: Array
    log_odds: list[list[list[float]]]
    pulse_windows: list[dict[int, PulseWindow]]


def admit(listeners: Sequence[Listener], audio: Array, *, with_boundaries: bool = True) -> Admitted:
    model, memories = listeners[0].model, [listener.memory for listener in listeners]
    batch = Batch(audio, memories)
    hops = describe(model.front_end, model.detector, batch)
    heard = hops["level_db"], hops["sounds"], hops["clarity"]
    decisions = [listener.gate.run(*its_hops) for listener, *its_hops in zip(listeners, *heard, strict=True)]
    music_hops = list(map(Listener.count_music, listeners, decisions))
    moods = mood_part(mood_scores(batch, with_musicnn=model.front_end.needs_weights), np.array(music_hops))
    vectors = np.concatenate((model.vectors(hops), moods), axis=-1)
    curves, textures, pulse_windows = novelty_curves(batch), Texture().process(batch)[:, :, 0], []
    for stream, listener in enumerate(listeners):
        pulse_windows.append(listener.pulse.run(music_hops[stream], curves[stream], textures[stream]))
        if listener.tally:
            listener.tally.add(decisions[stream], vectors[stream])
            for window in pulse_windows[-1].values():
                listener.tally.add_pulse(window.salience)
    log_odds = []
    if with_boundaries:
        admitted = np.array([[decision.admitted for decision in its_decisions] for its_decisions in decisions])
        log_odds = boundary_detector().score(hop_rows(signature(batch), *heard, admitted), memories)
    return Admitted(hops["level_db"], decisions, vectors, log_odds, pulse_windows)


def listen(listeners: Sequence[Listener], audio: Array, cues: Sequence[Sequence[Cue]] = ()) -> list[list[Reading]]:
    """A reading for each hop of (streams, hops, HOP) `audio`. The listeners must share one model."""
    return follow(listeners, admit(listeners, audio), cues)


def follow(listeners: Sequence[Listener], heard: Admitted, cues: Sequence[Sequence[Cue]] = ()) -> list[list[Reading]]:
    """The stages from the window on. All windows are scored at once, and then labels and tracks are judged in order."""
    sums = np.empty((heard.level_db.size, 2, heard.vectors.shape[-1]), np.float32)
    lengths: list[int] = []
    readings: list[list[Reading]] = []
    pending: list[tuple[Listener, Reading, _Unscored] | _Unjudged] = []
    for stream, listener in enumerate(listeners):
        readings.append([])
        divider, steps = listener.divider, iter(heard.log_odds[stream])
        hops = zip(heard.level_db[stream].tolist(), heard.decisions[stream], heard.vectors[stream], strict=True)
        for index, (level, decision, vector) in enumerate(hops):
            cue = cues[stream][index] if cues else Cue((listener.hops + 1) * HOP_SECONDS)
            divider.hear(decision, vector, cue)
            if pulse_window := heard.pulse_windows[stream].get(listener.hops):
                listener.tempo.add(pulse_window)
            if not listener.hops % STEP_HOPS:
                divider.consider(next(steps))
            while divider.ended:
                pending.append(_Unjudged(listener, *listener.take_span()))
            track = divider.number if decision.state == "music" else None
            readings[-1].append(reading := Reading(cue.position, decision.state, level, track=track))
            if unscored := listener.advance_window(decision, vector, sums[len(lengths) // 2]):
                lengths += unscored.window_hops, unscored.basis_hops
                pending.append((listener, reading, unscored))
            if decision.state == "music":
                listener.describe_music(reading)
    evidence = _assess(listeners[0].model, sums.reshape(-1, sums.shape[-1])[: len(lengths)], lengths)
    for entry in pending:
        if isinstance(entry, _Unjudged):
            entry.listener.judge(entry.span, entry.hops, entry.tempo)
        else:
            listener, reading, unscored = entry
            listener.name_genre(reading, unscored, next(evidence), next(evidence))
    return readings


def _assess(model: Model, sums: Array, lengths: list[int]) -> Iterator[Evidence]:
    if not lengths:
        return iter(())
    probabilities, margins = model.assess(sums, np.array(lengths))
    return map(Evidence, probabilities.tolist(), margins.tolist(), lengths)
