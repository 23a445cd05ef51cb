"""One answer for a whole recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..common.units import HOP_SECONDS, Array
from ..protocol import State
from .character.mood import mood
from .character.salience import pick_tempo
from .gate import GateDecision
from .model import Model
from .naming import is_sure

# At the same score, a whole recording is right more often than a live window, so its threshold is a little lower.
_SURE_OF_A_WHOLE = 0.47


@dataclass(frozen=True)
class Summary:
    """`state` is the commonest one other than silence. `scores` are over all the music hops, if there were any."""

    state: State
    seconds: float
    genre: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None


@dataclass
class Tally:
    """A window that never forgets. `hops` counts the admitted ones, whose vectors are in `sum`.

    `salience` is that of each tempo, summed over `pulse_windows`.
    """

    states: Counter[State] = field(default_factory=Counter)
    hops: int = 0
    clear_hops: int = 0
    sum: Array = field(default_factory=lambda: np.zeros(1))
    pulse_windows: int = 0
    salience: Array = field(default_factory=lambda: np.zeros(1))

    def add(self, decisions: Sequence[GateDecision], vectors: Array) -> None:
        self.states.update(decision.state for decision in decisions)
        admitted = vectors[[decision.admitted for decision in decisions]]
        self.hops += len(admitted)
        self.clear_hops += sum(decision.admitted and decision.clear for decision in decisions)
        self.sum = self.sum + admitted.sum(axis=0)

    def add_pulse(self, salience: Array) -> None:
        self.pulse_windows += 1
        self.salience = self.salience + salience

    def summarise(self, model: Model) -> Summary:
        """With tempo and mood, for vectors that come from a listener."""
        summary = self.summarise_genre(model)
        if summary.state != "music" or not self.hops:
            return summary
        energy, valence = (value and round(value, 3) for value in mood(self.sum) or (None, None))
        tempo = pick_tempo(self.salience / self.pulse_windows) if self.pulse_windows else None
        return replace(summary, tempo=tempo, energy=energy, valence=valence)

    def summarise_genre(self, model: Model) -> Summary:
        sounding = [state for state, _ in self.states.most_common() if state != "silence"]
        state: State = sounding[0] if sounding else "silence"
        seconds = self.states.total() * HOP_SECONDS
        if not self.hops:
            return Summary(state, seconds)
        (probabilities,), (margins,) = model.assess(self.sum[None], np.array([self.hops]))
        scores = dict(zip(model.labels, probabilities.tolist(), strict=True))
        genre = model.labels[best := int(probabilities.argmax())]
        tags = model.tags(self.sum, self.hops)
        sure = is_sure(scores[genre], margins[best], self.hops, len(scores), least=_SURE_OF_A_WHOLE)
        if state == "music" and sure and 2 * self.clear_hops >= self.hops:
            return Summary(state, seconds, genre, scores[genre], scores, tags)
        return Summary(state, seconds, scores=scores, tags=tags)
