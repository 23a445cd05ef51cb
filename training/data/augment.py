"""Altered copies of training clips, so that a model learns the music and not the recording."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import Field

from ...audio.decode import load_samples
from ...audio.folders import audio_files
from ...errors import AudioError, UsageError
from ...units import HOP, RATE, Array
from ..settings import Settings
from . import effects
from .cache import digest, file_key

_EXCERPT_HOPS = 40
_LONGEST_NOISE_SECONDS = 30
_LONGEST_RESPONSE_SECONDS = 3
_REAL_SHARE = 0.75


class Augment(Settings):
    """`copies` of each clip. `rooms` and `noise` are folders of impulse responses and of background sound."""

    copies: int = Field(0, ge=0, le=50)
    rooms: str = ""
    noise: str = ""

    def without_paths(self) -> dict[str, object]:
        """For a model file, which may be shared and should not tell where its owner keeps things."""
        return {"copies": self.copies, "real_rooms": bool(self.rooms), "real_noise": bool(self.noise)}

    def surroundings(self) -> "Surroundings":
        return Surroundings(_usable_files(self.rooms, "rooms"), _usable_files(self.noise, "noise"))


class Surroundings:
    """Real rooms and noises where there are any, and simulated ones in any case."""

    def __init__(self, rooms: list[Path], noises: list[Path]) -> None:
        self._rooms, self._noises = rooms, noises
        self.key = digest([file_key(path) for path in (*rooms, *noises)])

    def alter(self, sound: Array, copy: int, random: np.random.Generator) -> Array:
        """Copy number `copy` of an excerpt, as whole (hops, HOP). Every other copy is heard through a room."""
        level = effects.rms(sound)
        sound = effects.change_speed(sound, effects.log_uniform(random, 0.87, 1.15))
        sound = effects.colour(sound, random, 2.5)
        if random.random() < 0.3:
            sound = effects.compress(sound, random.uniform(2, 8), effects.log_uniform(random, 0.05, 0.5))
        if copy % 2:
            sound = effects.convolve(sound, self._room(random))
            sound = effects.band_pass(sound, effects.log_uniform(random, 50, 300), random.uniform(4500, 7900))
            sound = effects.add_noise(sound, self._noise(len(sound), random), random.uniform(10, 32), random)
        elif random.random() < 0.25:
            sound = effects.add_noise(
                sound, random.standard_normal(len(sound), np.float32), random.uniform(20, 50), random
            )
        if random.random() < 0.12:
            sound = effects.narrow_band(sound, random.choice([8000, 8000, 11025, 12000]))
        sound = np.asarray(sound * (level / effects.rms(sound)), np.float32)
        if random.random() < 0.25:  # a gap, such as between two tracks
            at, gap = (
                random.integers(len(sound)),
                random.standard_normal(random.integers(RATE // 2, 5 * RATE), np.float32),
            )
            sound = np.concatenate((sound[:at], gap * np.float32(random.choice([0, 0, 3e-5])), sound[at:]))
        return sound[: len(sound) - len(sound) % HOP].reshape(-1, HOP)

    def _room(self, random: np.random.Generator) -> Array:
        if self._rooms and random.random() < _REAL_SHARE:
            return _sound(self._rooms[random.integers(len(self._rooms))])[: _LONGEST_RESPONSE_SECONDS * RATE]
        return effects.simulated_room(random)

    def _noise(self, samples: int, random: np.random.Generator) -> Array:
        if self._noises and random.random() < _REAL_SHARE:
            return _sound(self._noises[random.integers(len(self._noises))])
        return effects.simulated_noise(samples, random)


def excerpt_starts(is_music: Array, count: int, random: np.random.Generator) -> list[int]:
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
    return [np.concatenate(its_pieces).ravel() for its_pieces in pieces]


@lru_cache(maxsize=128)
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
