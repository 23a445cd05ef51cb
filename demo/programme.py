"""The demo's synthetic programme. No model is trained on it."""

import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..audio.filters import band_limit
from ..common.units import RATE, Array
from .instruments import cymbal, kick, reverberate, saw, snare

PIECE_SECONDS = 10
PAUSE_SECONDS = 4


def _blank() -> Array:
    return np.zeros(PIECE_SECONDS * RATE)


def _play(track: Array, at: float, sound: Array, gain: float = 1.0) -> None:
    part = track[round(at * RATE) :][: len(sound)]
    part += gain * sound[: len(part)]


def _strings(random: np.random.Generator) -> Array:
    track = _blank()
    chords = [(50, 57, 66), (49, 57, 64), (47, 54, 62), (43, 55, 62), (45, 57, 61)]
    melody = [78, 76, 74, 81, 76, 73, 74, 76, 74, 71, 78, 74, 79, 78, 76, 71, 73, 76, 81, 79]
    for detune in (-0.07, 0.0, 0.06):
        for bar, chord in enumerate(chords):
            for pitch in chord:
                _play(
                    track, 2 * bar, saw(pitch + detune, 2.3, brightness=900, decay=9, attack=0.35, vibrato=0.003), 0.4
                )
        for beat, pitch in enumerate(melody):
            note = saw(pitch + detune, 0.65, brightness=2000, decay=9, attack=0.12, vibrato=0.006)
            _play(track, beat / 2 + random.uniform(0, 0.05), note, random.uniform(0.5, 0.8))
    return reverberate(track, 2.0, 0.9, random)


def _off_beat(random: np.random.Generator) -> Array:
    track, step = _blank(), 60 / 74 / 4
    for tick in range(int(PIECE_SECONDS / step)):
        at, beat = tick * step + 0.03 * (tick % 2), tick % 16
        chord = (57, 60, 64, 69) if tick % 32 < 16 else (55, 59, 62, 67)
        for pitch in chord if beat % 4 == 2 else ():
            _play(track, at, saw(pitch + 12, 0.14, brightness=2500, decay=0.05), 0.3)
        if beat in (0, 3, 4, 7, 10, 12, 13):
            _play(track, at, saw(chord[beat % 3] - 24, 0.9 * step, brightness=150, decay=1), 0.9)
        if beat % 8 == 4:
            _play(track, at, kick(0.05), 0.8)
            _play(track, at, snare(random), 0.4)
        _play(track, at, cymbal(0.015, random), 0.07 if beat % 2 else 0.12)
    return reverberate(track, 0.6, 0.15, random)


def _guitars(random: np.random.Generator) -> Array:
    strings, rhythm, step = _blank(), _blank(), 0.13
    riff = [40, 40, 40, 43, 40, 40, 46, 45, 40, 40, 40, 43, 41, 41, 38, 38]
    for tick in range(int(PIECE_SECONDS / step)):
        at = tick * step + random.uniform(0, 0.015)
        for interval in (0, 7.03, 12.06):
            _play(strings, at, saw(riff[tick % 16] + interval, 1.3 * step, brightness=2500, decay=0.5))
        if tick % 2 == 0:
            lead = saw(random.choice([64, 67, 69, 71, 74]), 2 * step, brightness=2500, decay=1, vibrato=0.02)
            _play(strings, at, lead, 0.5)
        _play(rhythm, at, saw(riff[tick % 16] - 12, step, brightness=300, decay=0.5), 0.25)
        _play(rhythm, at, snare(random) if tick % 4 == 2 else kick(0.04), 0.9)
        _play(rhythm, at, cymbal(0.25, random), 0.15)
    amplified = band_limit(np.tanh(30 * band_limit(strings, 500, 5000)), 100, 4200)
    return reverberate(0.45 * amplified + rhythm, 0.9, 0.3, random)


_PROGRAMME: dict[str, Callable[[np.random.Generator], Array] | None] = {
    "a string ensemble": _strings,
    "off-beat chords over a deep bass": _off_beat,
    "a pause": None,
    "distorted guitars": _guitars,
}


def write_programme(path: Path, *, repeats: int = 1) -> list[tuple[float, str]]:
    """Write a WAV file, and return when each part first starts and what it is."""
    random = np.random.default_rng(0)
    parts, contents, start = [], [], 0.0
    for name, piece in _PROGRAMME.items():
        sound = piece(random) if piece else np.zeros(PAUSE_SECONDS * RATE)
        parts.append(sound * 0.1 / (sound.std() or 1))
        contents.append((start, name))
        start += len(sound) / RATE
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.concatenate(parts).clip(-1, 1) * 32767).astype("<i2").tobytes() * repeats)
    return contents
