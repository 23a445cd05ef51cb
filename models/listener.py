"""What each stage remembers of one stream. `pipeline` moves it on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.units import HOP_SECONDS, Array
from ..features.batch import Memory
from ..protocol import Cut
from .character.mood import MoodGlide, mood
from .character.tempo import PulseAnalyser, TrackTempo
from .gate import Gate, GateDecision
from .listening import Listening, Reading
from .model import Model
from .naming import Evidence
from .recent_label import RecentLabel
from .summary import Tally
from .tracks.label import LastingClarity, TrackLabel
from .tracks.segmenter import Segmenter, Span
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


class Unscored(NamedTuple):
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
        self.segmenter = Segmenter(number=first_track, to_suspect=float(np.interp(steadiness, (0, 1), _TO_SUSPECT)))
        self.pulse, self.tempo, self._mood = PulseAnalyser(), TrackTempo(), MoodGlide()
        self.tally: Tally | None = None
        self.ended: list[Ended] = []
        self._labeller = TrackLabel(steadiness) if steadiness else RecentLabel()
        self._clarity = LastingClarity()
        self._named_at: dict[str, int] = {}
        self._music_hops = 0

    @property
    def hops(self) -> int:
        return self.segmenter.now.hop

    def note_gap(self) -> None:
        """The next hop does not follow on from the last. The window starts afresh, and the track may go on."""
        self.window.clear()
        self.segmenter.suspect_now()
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
        self.segmenter.finish(cut)
        while self.segmenter.ended:
            self.judge(*self.take_span())

    def take_span(self) -> tuple[Span, int, float | None]:
        """The next track that has ended, with what `judge` needs of this moment."""
        span = self.segmenter.ended.pop(0)
        return span, self.hops, self.tempo.of_track(span.start.hop, span.end.hop)

    def judge(self, span: Span, hops: int, tempo: float | None) -> None:
        named = {genre for genre, hop in self._named_at.items() if hop > span.start.hop}
        self.ended.append(Ended(judge(span, self.model, named, tempo), hops, span.start.cue.time, span.end.cue.time))

    def advance_window(self, decision: GateDecision, vector: Array, sums: Array) -> Unscored | None:
        """If there is a window to score, fills the two `sums`: the window's, and that which the label rests on."""
        window, now, basis = self.window, self.segmenter.now, self.segmenter.basis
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
        if isinstance(self._labeller, RecentLabel):
            sums[1], hops = vector, 1
        else:
            sums[1], is_clear = now.sum - basis.sum, self._clarity.step(decision)
        return Unscored(now.hop, len(window), hops, decision.admitted, is_clear, bool(self.segmenter.suspected))

    def describe_music(self, reading: Reading) -> None:
        """Fills in what a reading in music has besides its genre."""
        start, window = self.segmenter.start, self.window
        assert start
        reading.tempo = self.tempo.now(start.hop, (self.segmenter.suspected or start).hop)
        if hops := len(window):
            reading.tags = self.model.tags(window.sum, hops)
            if in_window := mood(window.sum):
                self._mood.step(*in_window)
        reading.energy, reading.valence = self._mood.energy, self._mood.valence

    def name_genre(self, reading: Reading, unscored: Unscored, window: Evidence, basis: Evidence) -> None:
        labeller, labels = self._labeller, self.model.labels
        if unscored.is_admitted:
            labeller.step(window, basis, is_suspected=unscored.is_suspected)
        reading.scores = dict(zip(labels, window.scores, strict=True))
        if labeller.label is not None and unscored.is_clear:
            reading.genre, reading.confidence = labels[labeller.label], labeller.confidence
            self._named_at[reading.genre] = unscored.hop
