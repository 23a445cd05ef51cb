"""Runs a batch of hops through every stage. The daemon, the classifier and `classify` all call this."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..common.units import HOP_SECONDS, Array
from ..features.batch import Batch
from ..features.signature import signature
from ..features.tempogram import novelty_curves
from ..features.texture import Texture
from .character.mood import mood_part, mood_scores
from .character.tempo import PulseWindow
from .gate import GateDecision
from .listener import Listener, Unscored
from .listening import Reading
from .model import Model, describe
from .naming import Evidence
from .tracks.boundaries import STEP_HOPS, boundary_detector, hop_rows
from .tracks.marks import Cue
from .tracks.segmenter import Span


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
    pending: list[tuple[Listener, Reading, Unscored] | _Unjudged] = []
    for stream, listener in enumerate(listeners):
        readings.append([])
        segmenter, steps = listener.segmenter, iter(heard.log_odds[stream])
        hops = zip(heard.level_db[stream].tolist(), heard.decisions[stream], heard.vectors[stream], strict=True)
        for index, (level, decision, vector) in enumerate(hops):
            cue = cues[stream][index] if cues else Cue((listener.hops + 1) * HOP_SECONDS)
            segmenter.hear(decision, vector, cue)
            if pulse_window := heard.pulse_windows[stream].get(listener.hops):
                listener.tempo.add(pulse_window)
            if not listener.hops % STEP_HOPS:
                segmenter.consider(next(steps))
            while segmenter.ended:
                pending.append(_Unjudged(listener, *listener.take_span()))
            track = segmenter.number if decision.state == "music" else None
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
