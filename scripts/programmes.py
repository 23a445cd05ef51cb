"""Programmes of whole songs, with the true place of each, to fit and to score the detection of tracks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from genred.common.blocks import whole_hops
from genred.common.units import RATE
from genred.training.data import effects

LEVEL = 0.08
SHORTEST_SONG_SECONDS = 45
_TRIM_BLOCK = 800


class Part(NamedTuple):
    """`kind` is song, jingle, talk, advert or pause. A crossfade is divided at its middle. Times are in seconds."""

    kind: str
    start: float
    end: float


class Programme(NamedTuple):
    """`parts` follow one another. `voice_overs` are the (start, end) of words that are spoken over a song."""

    hops: np.ndarray
    parts: list[Part]
    voice_overs: list[tuple[float, float]]


class _Mixer:
    """Joins sounds one after another, with crossfades, and notes where each lies."""

    def __init__(self, random):
        self.random = random
        self.parts, self.voice_overs = [], []
        self._pieces, self._length = [], 0

    def add(self, kind, sound, crossfade_seconds=0.0):
        sound = np.array(sound, np.float32)
        overlap = min(round(crossfade_seconds * RATE), len(sound) // 2, len(self._pieces[-1]) if self._pieces else 0)
        if overlap:
            ramp = np.linspace(0, 1, overlap, dtype=np.float32) ** self.random.choice([0.5, 1])
            tail = self._pieces[-1][-overlap:]
            tail[:] = tail * ramp[::-1] + sound[:overlap] * ramp
        start = (self._length - overlap / 2) / RATE
        if self.parts:
            self.parts[-1] = self.parts[-1]._replace(end=start)
        self._pieces.append(sound[overlap:])
        self._length += len(sound) - overlap
        self.parts.append(Part(kind, start, self._length / RATE))

    def finish(self, process):
        sound = np.asarray(process(np.concatenate(self._pieces)), np.float32)
        return Programme(whole_hops(sound), self.parts, self.voice_overs)


def levelled(sound, decibels=0.0):
    sound = np.asarray(sound, np.float32)
    return sound * np.float32(LEVEL * 10 ** (decibels / 20) / effects.rms(sound))


def trimmed(song, decibels_down=30.0):
    """Level-matched, and without the ends that are this far below its own level."""
    song = levelled(song)
    blocks = song[: len(song) - len(song) % _TRIM_BLOCK].reshape(-1, _TRIM_BLOCK)
    loud = np.flatnonzero(np.sqrt(np.square(blocks).mean(axis=1)) > LEVEL * 10 ** (-decibels_down / 20))
    return blocks[loud[0] : loud[-1] + 1].ravel()


def crossfaded(songs, random, process=lambda sound: sound, *, crossfade=(1, 4), pause_share=0.0):
    """Trimmed `songs` and nothing else, unless `pause_share` of them are parted by a moment's silence."""
    mixer = _Mixer(random)
    for song in songs:
        if is_paused := mixer.parts and random.random() < pause_share:
            mixer.add("pause", np.zeros(round(random.uniform(0.3, 3.5) * RATE)))
        mixer.add("song", song, 0 if is_paused else random.uniform(*crossfade))
    return mixer.finish(process)


def broadcast(songs, voices, beds, random, process=None):
    """A station's hour. Between trimmed `songs` come jingles, talk and adverts, made of `voices` and music `beds`."""

    def excerpt(sounds, seconds):
        return levelled(effects.looped(sounds[random.integers(len(sounds))], round(seconds * RATE), random))

    def over_a_bed(seconds, decibels):
        return levelled(excerpt(voices, seconds) + levelled(excerpt(beds, seconds), -random.uniform(*decibels)))

    def add_jingle():
        mixer.add("jingle", excerpt(beds, random.uniform(4, 12)), random.uniform(0.1, 1))

    def add_talk():
        seconds = random.uniform(15, 70)
        mixer.add("talk", over_a_bed(seconds, (10, 20)) if random.random() < 0.4 else excerpt(voices, seconds), 0.5)

    mixer = _Mixer(random)
    for song in songs:
        link = random.choice(["segue", "voice-over", "jingle", "talk", "break"], p=[0.3, 0.15, 0.2, 0.2, 0.15])
        if link in ("jingle", "break"):
            add_jingle()
        if link == "break":
            for _ in range(random.integers(2, 6)):
                mixer.add("advert", over_a_bed(random.uniform(15, 30), (4, 12)), 0.1)
        if link == "talk" or (link == "break" and random.random() < 0.5):
            add_talk()
        if link == "voice-over":
            song, start, seconds = np.array(song), random.uniform(3, 10), random.uniform(2, 7)
            under = song[round(start * RATE) :][: round(seconds * RATE)]
            under[:] = under * 10 ** (-random.uniform(3, 10) / 20) + excerpt(voices, seconds)
        fade = random.uniform(1, 4) if link in ("segue", "voice-over") else random.uniform(0.1, 1.5)
        mixer.add("song", song, fade)
        if link == "voice-over":
            start += mixer.parts[-1].start - fade / 2
            mixer.voice_overs.append((start, start + seconds))
    return mixer.finish(process or (lambda sound: effects.compress(sound, 6, 0.2, crest=3)))


def song_edges(parts):
    """The times at which a song starts or ends, but for the programme's own start and end."""
    return np.array([after.start for before, after in pairwise(parts) if "song" in (before.kind, after.kind)])
