"""A few synthetic instruments, for the demo's programme. Pitches are MIDI note numbers."""

import numpy as np

from ..audio.filters import band_limit
from ..common.units import RATE, Array


def _times(seconds: float) -> Array:
    return np.arange(round(seconds * RATE)) / RATE


def _hertz(pitch: float) -> float:
    return float(440 * 2 ** ((pitch - 69) / 12))


def _envelope(times: Array, attack: float, decay: float, release: float = 0.01) -> Array:
    return np.asarray(np.minimum(times / attack, 1) * np.exp(-times / decay) * np.minimum(times[::-1] / release, 1))


def reverberate(sound: Array, seconds: float, wet: float, random: np.random.Generator) -> Array:
    tail = band_limit(random.normal(size=round(seconds * RATE)), 80, 3000) * np.exp(-6 * _times(seconds) / seconds)
    size = len(sound) + len(tail)
    echo = np.fft.irfft(np.fft.rfft(sound, size) * np.fft.rfft(tail / np.linalg.norm(tail), size), size)
    return np.asarray(sound + wet * echo[: len(sound)])


def kick(decay: float) -> Array:
    times = _times(4 * decay)
    phase = 2 * np.pi * np.cumsum(48 + 130 * np.exp(-times / 0.02)) / RATE
    return np.asarray(np.tanh(2 * np.sin(phase)) * _envelope(times, 0.001, decay))


def snare(random: np.random.Generator) -> Array:
    times = _times(0.25)
    rattle = band_limit(random.normal(size=len(times)), 700, 6000)
    return np.asarray((0.6 * rattle + 0.5 * np.sin(2 * np.pi * 190 * times)) * _envelope(times, 0.001, 0.06))


def cymbal(decay: float, random: np.random.Generator) -> Array:
    times = _times(5 * decay)
    return np.asarray(band_limit(random.normal(size=len(times)), 5000, 9000) * _envelope(times, 0.001, decay))


def saw(
    pitch: float, seconds: float, *, brightness: float, decay: float, attack: float = 0.003, vibrato: float = 0
) -> Array:
    """A tone whose partials fall away above `brightness` Hz."""
    times = _times(seconds)
    phase = 2 * np.pi * _hertz(pitch) * (times + vibrato / 35 * np.sin(35 * times + pitch))
    partials = np.arange(1, int(min(3 * brightness, 7500) / _hertz(pitch)) + 1)
    strengths = 1 / partials / (1 + (partials * _hertz(pitch) / brightness) ** 3)
    return np.asarray(
        strengths @ np.sin(np.outer(partials, phase)) * _envelope(times, attack, decay, max(attack, 0.01))
    )
