"""Synthetic music in three genres. A seed picks a piece's key, tempo, chords and melody."""

from functools import cache

import numpy as np

from genred.audio.filters import band_limit
from genred.common.units import RATE
from genred.demo.instruments import cymbal, kick, reverberate, saw, snare

_BARS = 4
_MAJOR = (0, 2, 4, 5, 7, 9, 11)
_PROGRESSIONS = ((0, 4, 5, 3), (0, 5, 3, 4), (5, 3, 0, 4), (0, 3, 1, 4))


class _Loop:
    """Four bars of four beats. What rings on past their end wraps round, so that they repeat without a seam."""

    def __init__(self, random, tempo):
        self.beat = 60 / (tempo * random.uniform(0.93, 1.07))
        self._key = int(random.integers(-2, 3))
        self._roots = _PROGRESSIONS[random.integers(len(_PROGRESSIONS))]
        self.track = np.zeros(round(4 * _BARS * self.beat * RATE))

    def pitch(self, beat, steps, c):
        """The MIDI note that is `steps` up the scale from the root of this beat's chord, in the octave of `c`."""
        octave, degree = divmod(self._roots[int(beat // 4)] + int(steps), 7)
        return c + self._key + 12 * octave + _MAJOR[degree]

    def play(self, beat, sound, gain):
        start = round(beat * self.beat * RATE)
        self.track[np.arange(start, start + len(sound)) % len(self.track)] += gain * sound


_note = cache(saw)


def _chamber(random):
    """Bowed chords under a melody, with plucked arpeggios, in a hall."""
    loop = _Loop(random, tempo=104)
    for beat in np.arange(0, 4 * _BARS, 0.5):
        for steps in (-7, 0, 2, 4) if beat % 4 == 0 else ():
            bowed = _note(loop.pitch(beat, steps, 48), 4.4 * loop.beat, brightness=800, decay=6, attack=0.25)
            loop.play(beat, bowed, 0.4)
        if beat % 1 == 0:
            pitch = loop.pitch(beat, random.choice([0, 1, 2, 4, 5]), 72)
            lead = _note(pitch, 1.2 * loop.beat, brightness=2000, decay=3, attack=0.08, vibrato=0.005)
            loop.play(beat, lead, random.uniform(0.5, 0.8))
        pitch = loop.pitch(beat, (0, 4, 7, 2)[int(2 * beat) % 4], 60)
        loop.play(beat, _note(pitch, 0.8, brightness=1400, decay=0.3), 0.6)
    return loop.track, (1.8, 0.7)


def _dance(random):
    """A kick on every beat, an off-beat bass, and chords under a plucked tune."""
    loop = _Loop(random, tempo=124)
    for beat in np.arange(0, 4 * _BARS, 0.5):
        if beat % 1 == 0:
            loop.play(beat, kick(0.07), 1.3)
        else:
            loop.play(beat, _note(loop.pitch(beat, 0, 36), 0.45 * loop.beat, brightness=300, decay=1), 1.0)
            loop.play(beat, cymbal(0.03, random), 0.25)
        if beat % 2 == 1:
            loop.play(beat, snare(random), 0.5)
        for steps in (0, 2, 4) if beat % 2 == 0 else ():
            loop.play(beat, _note(loop.pitch(beat, steps, 60), 2 * loop.beat, brightness=1500, decay=2), 0.25)
        pitch = loop.pitch(beat, random.choice([0, 2, 4, 7]), 72)
        loop.play(beat, _note(pitch, 0.3, brightness=3000, decay=0.12), 0.35)
    return loop.track, (0.6, 0.2)


def _garage(random):
    """Overdriven power chords and a lead guitar, over bass and drums."""
    loop = _Loop(random, tempo=152)
    eighths = np.arange(0, 4 * _BARS, 0.5)
    for beat in eighths:
        for interval in (0, 7, 12):
            loop.play(beat, _note(loop.pitch(beat, 0, 40) + interval, 0.55 * loop.beat, brightness=2000, decay=0.3), 1)
    loop.track = 0.5 * band_limit(np.tanh(4 * loop.track), 150, 4000)
    for beat in eighths:
        if beat % 1 == 0:
            pitch = loop.pitch(beat, random.choice([0, 2, 3, 4, 7]), 64)
            loop.play(beat, _note(pitch, loop.beat, brightness=3000, decay=1, vibrato=0.01), 0.4)
            loop.play(beat, snare(random) if beat % 2 else kick(0.04), 0.9)
        loop.play(beat, _note(loop.pitch(beat, 0, 28), 0.5 * loop.beat, brightness=300, decay=0.5), 0.3)
        loop.play(beat, cymbal(0.08, random), 0.12)
    return loop.track, (0.8, 0.25)


_GENRES = {"chamber": _chamber, "dance": _dance, "garage": _garage}
GENRES = tuple(_GENRES)


@cache
def _loop(genre, seed):
    random = np.random.default_rng([GENRES.index(genre), seed])
    track, (seconds, wet) = _GENRES[genre](random)
    _note.cache_clear()
    sound = reverberate(np.tile(track, 2), seconds, wet, random)[len(track) :]
    return (0.1 * sound / sound.std()).astype(np.float32)


def music(genre="chamber", seconds=45, *, seed=0):
    """A piece as 16 kHz mono. Seed 0 is in no library, so no model has been trained on it."""
    return np.resize(_loop(genre, seed), round(seconds * RATE))
