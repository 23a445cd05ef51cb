"""Sounds to train on: what a dead transmitter, a test card or an empty room sends, and music with no pulse."""

import numpy as np

from genred.common.units import RATE
from genred.training.data import effects


def _hum(times, random):
    base = random.choice([50, 60, 100, 120, effects.log_uniform(random, 30, 400)])
    partials = np.arange(1, min(random.integers(2, 40), int(7500 / base)))
    strengths = random.random(len(partials)) * partials ** -random.uniform(0, 2)
    return sum(
        s * np.sin(2 * np.pi * base * p * times + random.uniform(0, 7))
        for s, p in zip(strengths, partials, strict=True)
    )


def _tone(times, random):
    kind = random.random()
    hertz = np.full(len(times), random.choice([440, 1000, effects.log_uniform(random, 40, 7500)], p=[0.1, 0.1, 0.8]))
    if kind < 0.15:
        hertz = np.geomspace(effects.log_uniform(random, 30, 500), effects.log_uniform(random, 1000, 7500), len(times))
    sound = np.sin(2 * np.pi * np.cumsum(hertz) / RATE)
    if 0.15 < kind < 0.3:
        sound += np.sin(2 * np.pi * effects.log_uniform(random, 200, 2000) * times)
    if 0.3 < kind < 0.45:
        sound *= times * effects.log_uniform(random, 0.3, 4) % 1 < random.uniform(0.1, 0.7)
    return sound


def _knocks(times, random):
    sound = np.zeros(len(times))
    for _ in range(random.integers(2, 40)):
        part = sound[random.integers(len(times)) :][: RATE // 2]
        knock = random.normal(size=len(part)) * np.exp(-times[: len(part)] / effects.log_uniform(random, 0.001, 0.1))
        part += knock * effects.log_uniform(random, 0.05, 1)
    return effects.colour(sound, random, 8)


def synthetic_noise(seconds, random):
    """Room tone, white noise, hum, test tones or knocks: alone, or over a little hiss."""
    times = np.arange(seconds * RATE) / RATE
    hiss = effects.simulated_noise(len(times), random) if random.random() < 0.8 else random.normal(size=len(times))
    maker = [None, _hum, _tone, _knocks][random.choice(4, p=[0.3, 0.25, 0.3, 0.15])]
    sound = maker(times, random) if maker else hiss
    if maker and random.random() < 0.6:
        sound = effects.add_noise(sound, hiss, random.uniform(-5, 60), random)
    sound = sound * effects.log_uniform(random, 0.001, 0.2) / effects.rms(sound)
    return np.asarray(np.round(sound * 32768) / 32768 if random.random() < 0.5 else sound, np.float32)


def free_notes(seconds, random, *, are_held):
    """Music with no pulse: notes of a scale at random moments, which swell and fade or are struck and die away."""
    sound = np.zeros(seconds * RATE, np.float32)
    scale = effects.log_uniform(random, 55, 220) * 2 ** (np.array([0, 3, 5, 7, 10, 12, 15, 17, 19, 24, 27]) / 12)
    count = random.integers(6, 25) if are_held else random.integers(seconds, 4 * seconds)
    partials, decay = np.arange(1, random.integers(2, 8), dtype=np.float32), effects.log_uniform(random, 0.1, 1)
    for start in random.integers(len(sound), size=count):
        note = sound[start:][: round(RATE * (random.uniform(4, 20) if are_held else 4 * decay))]
        times = np.arange(len(note), dtype=np.float32) / RATE
        hertz = np.float32(random.choice(scale) * random.normal(1, 0.001))
        tone = np.sin(2 * np.pi * hertz * times[:, None] * partials) @ partials**-1.5
        note += tone * (np.hanning(len(note)) if are_held else np.exp(-times / decay)) * random.uniform(0.02, 0.1)
    return sound
