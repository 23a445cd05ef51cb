"""Files as rows, made by the stages that the daemon runs and kept in the cache."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np

from ..audio.decode import file_hops
from ..errors import AudioError
from ..features.batch import Batch, Memory
from ..features.front_ends import FrontEnd
from ..models.gate import Gate, Passage, State
from ..models.model import describe
from ..units import Array
from .cache import Cache, file_key
from .clip import Clip
from .workers import Workers

# Raise this when a change to the code alters rows, so that cached ones are not used.
_ROWS_VERSION = 1
_STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True)
class Recording:
    """A record for each hop of a file: level_db, state, admitted and rows."""

    hops: Array

    @property
    def passages(self) -> list[Passage]:
        return [Passage(_STATES[state], admitted) for state, admitted in self.hops[["state", "admitted"]].tolist()]

    @property
    def music(self) -> Array:
        """The hops that a genre window would get."""
        return np.asarray(self.hops[self.hops["admitted"]])

    @property
    def fingerprint(self) -> str:
        """Equal for files that hold the same audio, whatever their tags."""
        return hashlib.sha256(self.hops["level_db"].round(2).tobytes()).hexdigest()[:16]


def record(front_end: FrontEnd, blocks: Iterable[Array]) -> Array:
    """`Recording.hops` for one stream's (hops, HOP) blocks."""
    memory: Memory = {}
    gate = Gate()
    parts = []
    for block in blocks:
        level_db, rows = (array[0] for array in describe(front_end, Batch(block[None], [memory])))
        passages = gate.run(level_db)
        part = np.empty(
            len(block), [("level_db", "f4"), ("state", "u2"), ("admitted", "?"), ("rows", "f4", rows.shape[1:])]
        )
        part["level_db"], part["rows"] = level_db, rows
        part["state"] = [_STATES.index(passage.state) for passage in passages]
        part["admitted"] = [passage.admitted for passage in passages]
        parts.append(part)
    return np.concatenate(parts)


@dataclass(frozen=True)
class Survey:
    """The clips that hold music, a fingerprint of each file that can be read, and why the others are of no use."""

    musical: list[Clip]
    fingerprints: dict[Path, str]
    skipped: dict[Path, str]


@dataclass(frozen=True)
class Recordings:
    """Gives the rows of files for one front end."""

    front_end: FrontEnd
    cache: Cache = field(default_factory=Cache)

    def get(self, path: Path) -> Recording:
        key = _ROWS_VERSION, file_key(path), self.front_end
        return Recording(self.cache.get(key, lambda: record(self.front_end, file_hops(path))))

    def survey(self, clips: Sequence[Clip], workers: Workers) -> Survey:
        """Decode every clip that is not in the cache, and report those that are of no use or are labelled twice."""
        survey = Survey([], {}, {})
        copies: defaultdict[str, list[Clip]] = defaultdict(list)
        paths = [clip.path for clip in clips]
        for clip, (fingerprint, fault) in zip(clips, workers.map(self._inspect, paths, "Listening"), strict=True):
            if fingerprint:
                survey.fingerprints[clip.path] = fingerprint
            if fault:
                survey.skipped[clip.path] = fault
                workers.report(f"{'not learnt from' if fingerprint else 'skipped'} {clip.path}: {fault}")
            else:
                survey.musical.append(clip)
                copies[fingerprint].append(clip)
        for same in copies.values():
            if len({clip.genre for clip in same}) > 1:
                workers.report(
                    "the same audio is in several genres: " + ", ".join(f"{c.path} ({c.genre})" for c in same)
                )
        self.cache.trim()
        return survey

    def _inspect(self, path: Path) -> tuple[str, str]:
        try:
            recording = self.get(path)
        except AudioError as error:
            return "", str(error)
        return recording.fingerprint, "" if recording.hops["admitted"].any() else "it holds no music"
