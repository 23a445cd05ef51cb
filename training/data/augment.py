"""Data augmentation: distorted copies of training clips, so that a model learns the music and not the recording."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field

from ...audio.decode import load_samples
from ...audio.folders import audio_files
from ...common.blocks import whole_hops
from ...common.units import RATE, Array
from ...errors import AudioError, UsageError
from ..settings import Settings
from . import effects
from .cache import digest, file_key
from .effects import Codec, Random

_EXCERPT_HOPS = 30
_LONGEST_NOISE_SECONDS = 30
_LONGEST_RESPONSE_SECONDS = 3
_REAL_SHARE = 0.75
_FOLDERS = ("rooms", "noise", "voices")
# The encoders' fastest settings halve the time that augmentation takes.
_QUICK_MP3, _QUICK_AAC, _QUICK_OPUS = {"compression_level": "7"}, {"aac_coder": "fast"}, {"compression_level": "0"}
_CODECS = (
    Codec("mp3", "libmp3lame", 22050, 32_000, _QUICK_MP3),
    Codec("mp3", "libmp3lame", 22050, 32_000),
    Codec("mp3", "libmp3lame", 16000, 24_000, _QUICK_MP3),
    Codec("mp3", "libmp3lame", 32000, 48_000, _QUICK_MP3),
    Codec("adts", "aac", 22050, 24_000, _QUICK_AAC),
    Codec("adts", "aac", 32000, 48_000, _QUICK_AAC),
    Codec("ogg", "libopus", 16000, 24_000, _QUICK_OPUS),
)


class Augment(Settings):
    """`copies` of each clip. Of every four, `on_air` go through a lossy codec and the rest get reverberation and noise.

    `rooms`, `noise` and `voices` are optional folders of impulse responses, background sound, and people talking.
    """

    copies: int = Field(0, ge=0, le=50)
    on_air: int = Field(1, ge=0, le=4)
    rooms: str = ""
    noise: str = ""
    voices: str = ""

    def without_paths(self) -> dict[str, object]:
        """For a model file, which may be shared and should not tell where its owner keeps things."""
        return {"copies": self.copies, "on_air": self.on_air} | {
            f"real_{name}": bool(getattr(self, name)) for name in _FOLDERS
        }

    def augmenter(self) -> "Augmenter":
        return Augmenter(*(_usable_files(getattr(self, name), name) for name in _FOLDERS), on_air=self.on_air)


class Augmenter:
    """Uses real rooms and noises where there are any, and simulated ones in any case. Crowds need real voices."""

    def __init__(self, rooms: list[Path], noises: list[Path], voices: list[Path], *, on_air: int = 1) -> None:
        self._rooms, self._noises, self._voices = rooms, noises, voices
        self._on_air = on_air
        self.key = digest((on_air, [list(map(file_key, paths)) for paths in (rooms, noises, voices)]))

    def augment(self, sound: Array, copy: int, random: Random) -> Array:
        """Copy number `copy` of an excerpt, as whole (hops, HOP). With voices, every fourth is among a crowd."""
        level = effects.rms(sound)
        sound = effects.change_speed(sound, effects.log_uniform(random, 0.9, 1.11))
        sound = effects.colour(sound, random, 2.5)
        if copy % 4 < self._on_air:
            sound = self.on_air(sound, random)
        elif copy % 4 == 3 and self._voices:
            sound = effects.add_noise(sound, self.crowd(len(sound), random), random.uniform(2, 12), random)
            sound = self.in_a_room(sound, random) if random.random() < 0.4 else sound
        else:
            sound = self.in_a_room(sound, random)
        return level_and_cut(sound, level, random)

    def on_air(self, sound: Array, random: Random) -> Array:
        """Through a lossy codec, so that the one a clip came in cannot give away its genre; often compressed first."""
        if random.random() < 0.5:
            ratio, release = effects.log_uniform(random, 2, 16), effects.log_uniform(random, 0.03, 0.5)
            sound = effects.compress(sound, ratio, release, crest=random.uniform(1.5, 4))
        if random.random() < 0.2:
            hiss = random.standard_normal(len(sound), np.float32)
            sound = effects.add_noise(sound, hiss, random.uniform(20, 50), random)
        return effects.through_codec(sound, _CODECS[random.integers(len(_CODECS))])

    def in_a_room(self, sound: Array, random: Random) -> Array:
        sound = effects.convolve(sound, self._room(random))
        sound = effects.band_pass(sound, effects.log_uniform(random, 50, 300), random.uniform(4500, 7900))
        return effects.add_noise(sound, self._noise(len(sound), random), random.uniform(10, 30), random)

    def crowd(self, samples: int, random: Random) -> Array:
        voices = [_any_of(self._voices, random) for _ in range(random.integers(3, 13))]
        crowd = effects.change_speed(effects.babble(voices, samples, random), effects.log_uniform(random, 0.85, 1.15))
        return effects.colour(crowd, random, 3)

    def _room(self, random: Random) -> Array:
        if self._rooms and random.random() < _REAL_SHARE:
            return _any_of(self._rooms, random)[: _LONGEST_RESPONSE_SECONDS * RATE]
        return effects.simulated_room(random)

    def _noise(self, samples: int, random: Random) -> Array:
        if self._noises and random.random() < _REAL_SHARE:
            return _any_of(self._noises, random)
        return effects.simulated_noise(samples, random)


def level_and_cut(sound: Array, level: float, random: Random) -> Array:
    """Whole (hops, HOP) at the RMS `level`; now and then from a low sample rate, or with a gap as between tracks."""
    if random.random() < 0.1:
        sound = effects.narrow_band(sound, random.choice([8000, 8000, 11025, 12000]))
    sound = np.asarray(sound * (level / effects.rms(sound)), np.float32)
    if random.random() < 0.2:
        at = random.integers(len(sound))
        gap = random.standard_normal(random.integers(RATE // 2, 5 * RATE), np.float32)
        sound = np.concatenate((sound[:at], gap * np.float32(random.choice([0, 0, 3e-5])), sound[at:]))
    return whole_hops(sound)


def excerpt_starts(is_music: Array, count: int, random: Random) -> list[int]:
    """The first hops of `count` excerpts, each centred on a hop of music."""
    starts = random.choice(np.flatnonzero(is_music), count) - _EXCERPT_HOPS // 2
    return list(starts.clip(0, max(0, len(is_music) - _EXCERPT_HOPS)).tolist())


def cut_excerpts(blocks: Iterable[Array], starts: list[int]) -> list[Array]:
    """The excerpts' samples, without holding the whole file."""
    pieces: list[list[Array]] = [[] for _ in starts]
    position = 0
    for block in blocks:
        for start, its_pieces in zip(starts, pieces, strict=True):
            if len(piece := block[max(0, start - position) : max(0, start + _EXCERPT_HOPS - position)]):
                its_pieces.append(piece)
        position += len(block)
        if position >= max(starts) + _EXCERPT_HOPS:
            break
    return [np.concatenate(its_pieces).ravel() for its_pieces in pieces]


def _any_of(paths: list[Path], random: Random) -> Array:
    return _sound(paths[random.integers(len(paths))])


@lru_cache(maxsize=320)
def _sound(path: Path) -> Array:
    return load_samples(path, most_seconds=_LONGEST_NOISE_SECONDS)


def _usable_files(folder: str, setting: str) -> list[Path]:
    if not folder:
        return []
    if not Path(folder).expanduser().is_dir():
        raise UsageError(f"augment.{setting} must be a folder, and {folder} is not")
    paths = list(audio_files(Path(folder).expanduser().absolute()))
    for path in paths:
        try:
            if not _sound(path).any():
                raise AudioError("it is silent")
        except AudioError as error:
            raise UsageError(f"augment.{setting}: {path}: {error}; move it out of the folder") from None
    if not paths:
        raise UsageError(f"augment.{setting}: there is no audio in {folder}")
    return paths
