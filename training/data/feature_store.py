"""The features of audio files, extracted by the stages that the daemon runs and kept in the cache."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ...audio.decode import FILE_HOPS, file_hops
from ...common.blocks import in_blocks
from ...common.units import Array
from ...errors import AudioError
from ...features.batch import Batch, Memory
from ...features.front_ends import FrontEnd
from ...models.artifact import read_plain
from ...models.detector import Detector
from ...models.gate import SILENCE_DB, STATES, Gate, GateDecision
from ...models.model import describe
from ...models.packing import pack, unpack
from ...models.probe import describe_probe
from ..workers import Workers, one_thread
from .augment import Augmenter, cut_excerpts, excerpt_starts
from .cache import Cache, digest, file_key
from .clip import Clip

# Raise this after a change to decoding, the gate or augmentation. A change to the features alters the key by itself.
_CACHE_VERSION = 2
# Every fit and measure needs it, and it takes most of a second to import.
_NEEDED_NEXT = ("sklearn.model_selection",)
DETECTOR_FILE = Path(__file__).parent / "detector.joblib"


@cache
def bundled_detector() -> Detector:
    """The detector that is copied into every new model."""
    detector: Detector = unpack(read_plain(DETECTOR_FILE))
    return detector


@dataclass(frozen=True)
class HopFeatures:
    """`hops` is a structured (hops,) array: the outputs of `describe`, and the fields of each hop's `GateDecision`.

    Among the augmented copies of a file, which share one cache entry, the field `copy` has each hop's copy number.
    """

    hops: Array

    @property
    def decisions(self) -> list[GateDecision]:
        return [GateDecision(STATES[state], *flags) for state, *flags in self.hops[list(GateDecision._fields)].tolist()]

    @property
    def music(self) -> Array:
        """The hops that the gate admits as music."""
        admitted = self.hops["admitted"]
        return self.hops if admitted.all() else self.hops.compress(admitted)

    @property
    def fingerprint(self) -> str:
        """Equal for files that hold the same audio, whatever their tags."""
        return hashlib.sha256(self.hops["level_db"].round(2).tobytes()).hexdigest()[:16]


def _extract(front_end: FrontEnd, detector: Detector, blocks: Iterable[Array]) -> Array:
    """`HopFeatures.hops` for one stream's (hops, HOP) blocks of samples."""
    memory: Memory = {}
    gate = Gate(detector.least_clarity)
    parts = []
    for block in blocks:
        outputs = {name: each[0] for name, each in describe(front_end, detector, Batch(block[None], [memory])).items()}
        decisions = gate.run(outputs["level_db"], outputs["sounds"], outputs["clarity"])
        states, admitted, clear = zip(*decisions, strict=True)
        columns = [(name, "f4", values.shape[1:]) for name, values in outputs.items()]
        flags = [("state", "u1"), ("admitted", "?"), ("clear", "?"), ("copy", "u1")]
        part = np.zeros(len(block), np.dtype([*columns, *flags], align=True))
        for name, values in outputs.items():
            part[name] = values
        part["state"], part["admitted"], part["clear"] = list(map(STATES.index, states)), admitted, clear
        parts.append(part)
    return np.concatenate(parts)


@dataclass(frozen=True)
class Survey:
    """The clips that hold music, a fingerprint of each file that can be read, and why the others are of no use."""

    musical: list[Clip]
    fingerprints: dict[Path, str]
    skipped: dict[Path, str]

    @property
    def unreadable(self) -> dict[Path, str]:
        return {path: fault for path, fault in self.skipped.items() if path not in self.fingerprints}

    @property
    def conflicts(self) -> list[list[Clip]]:
        """The sets of copies of one recording whose genres disagree."""
        copies: defaultdict[str, list[Clip]] = defaultdict(list)
        for clip in self.musical:
            copies[self.fingerprints[clip.path]].append(clip)
        return [
            same
            for same in copies.values()
            if not all(clip.accepts(genre) for genre in {clip.genre for clip in same} for clip in same)
        ]


@dataclass(frozen=True)
class FeatureStore:
    """Gives the features of files, and of their augmented copies, for one front end. Each is extracted only once."""

    front_end: FrontEnd
    detector: Detector = field(default_factory=bundled_detector)
    cache: Cache = field(default_factory=Cache)

    @cached_property
    def probe(self) -> dict[str, Array]:
        with one_thread():
            return describe_probe(self.front_end, self.detector)

    @cached_property
    def _settings(self) -> str:
        return digest((_CACHE_VERSION, pack([self.front_end, self.detector, self.probe])))

    def get(self, path: Path) -> HopFeatures:
        key = self._settings, file_key(path)
        return HopFeatures(self.cache.get(key, lambda: _extract(self.front_end, self.detector, file_hops(path))))

    def augmented(self, path: Path, copies: int, augmenter: Augmenter, seed: int) -> list[HopFeatures]:
        """Each copy is made from another excerpt. They depend on the audio and the seed, not on where the file lies."""

        def compute() -> Array:
            original = self.get(path)
            random = np.random.default_rng([seed, int(original.fingerprint, 16)])
            starts = excerpt_starts(original.hops["admitted"], copies, random)
            parts = []
            for copy, excerpt in enumerate(cut_excerpts(file_hops(path), starts)):
                blocks = in_blocks(augmenter.augment(excerpt, copy, random), FILE_HOPS)
                hops = _extract(self.front_end, self.detector, blocks)
                # It is known to be music, whatever the detector makes of it now.
                hops["admitted"], hops["copy"] = hops["level_db"] >= SILENCE_DB, copy
                parts.append(hops[hops["admitted"]])
            return np.concatenate(parts)

        hops = self.cache.get((self._settings, file_key(path), copies, augmenter.key, seed), compute)
        return [HopFeatures(hops.compress(hops["copy"] == copy)) for copy in np.unique(hops["copy"])]

    def music_versions(self, path: Path, copies: int, augmenter: Augmenter, seed: int) -> list[Array]:
        """The music hops of a file, and then those of each of its augmented copies."""
        augmented = self.augmented(path, copies, augmenter, seed) if copies else []
        return [version.music for version in (self.get(path), *augmented)]

    def survey(self, clips: Sequence[Clip], workers: Workers) -> Survey:
        """Decode every clip that is not in the cache, and report those that are of no use or are labelled twice."""
        _ = self._settings  # any weights are fetched once, here, and every worker gets the same key
        survey = Survey([], {}, {})
        paths = list(dict.fromkeys(clip.path for clip in clips))
        inspected = workers.map(self._inspect, paths, "Extracting features", preload=_NEEDED_NEXT)
        found = dict(zip(paths, inspected, strict=True))
        for clip in clips:
            fingerprint, fault = found[clip.path]
            if fingerprint:
                survey.fingerprints[clip.path] = fingerprint
            if fault:
                survey.skipped[clip.path] = fault
                workers.report(f"{'not learnt from' if fingerprint else 'skipped'} {clip.path}: {fault}")
            else:
                survey.musical.append(clip)
        for same in survey.conflicts:
            workers.report("the same audio is in several genres: " + ", ".join(f"{c.path} ({c.genre})" for c in same))
        self.cache.trim()
        return survey

    def _inspect(self, path: Path) -> tuple[str, str]:
        try:
            features = self.get(path)
        except AudioError as error:
            return "", str(error)
        return features.fingerprint, "" if features.hops["admitted"].any() else "no music was heard in it"
