"""How likely each recent moment is to be a boundary between two recordings. It is the same for every genre model.

Audio is taken in steps of 2 s. Four linear discriminants embed each step, by texture, spectrum, key and tempo, so that
steps of one recording point the same way. A small network reads the cosines between the mean embeddings before and
after a moment, whether what follows was heard earlier, and the level around it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...common.units import Array
from ...features.batch import Batch, Memory
from ...features.frames import matmul, sliding
from ..artifact import read_plain
from ..packing import unpack
from ..projection import Projection
from ..scorers import unit_length

DETECTOR_FILE = Path(__file__).with_name("boundaries.joblib")
STEP_HOPS = 4
LAGS = 12
"""A moment is scored again at each of this many steps after it."""
EMBEDDING_SIZE = 64
_HISTORY = 64
_SPANS_BEFORE = (3, 20, 60)
_CHUNK_STEPS, _CHUNK_STRIDE = 3, 2
_NEAR_STEPS = 25
_FLOOR_DB = -90.0
# The steps around a moment whose level, dip and voice the network sees. Step 0 is the first after it.
_LEVEL_STEPS, _DIP_STEPS, _VOICE_STEPS = range(-7, 4), range(-3, 3), range(-2, 4, 2)


class Steps(NamedTuple):
    """Each starts with (..., steps). `signatures` are sums over admitted hops; `measures` has the columns below."""

    signatures: Array
    measures: Array


# Levels are in dB above the floor, so that the zeros before a stream's start are silence.
LEVEL, SPEECH, CLARITY, ADMITTED, DIP = range(5)


def hop_rows(signatures: Array, level_db: Array, sounds: Array, clarity: Array, admitted: Array) -> Array:
    """(..., hops, width): all that a step needs of each hop."""
    measures = np.maximum(level_db - _FLOOR_DB, 0), sounds[..., 1], clarity, admitted
    return np.concatenate((np.stack(measures, axis=-1, dtype=np.float32), signatures), axis=-1)


def steps_of(rows: Array) -> Steps:
    """From (..., hops, width) `hop_rows`. A last, unfinished step is left out."""
    hops = rows[..., : rows.shape[-2] // STEP_HOPS * STEP_HOPS, :]
    hops = hops.reshape(*rows.shape[:-2], -1, STEP_HOPS, rows.shape[-1])
    means = hops[..., :DIP].sum(axis=-2) / STEP_HOPS
    dips = hops[..., LEVEL].min(axis=-1) - means[..., LEVEL]
    signatures = (hops[..., None, :, ADMITTED] @ hops[..., DIP:])[..., 0, :]
    return Steps(signatures, np.concatenate((means, dips[..., None]), axis=-1))


class _Masks(NamedTuple):
    spans: Array
    earlier: Array
    around: Array


@cache
def _masks() -> _Masks:
    """Weights over the history's steps, the oldest first, with a row for each lag."""
    age, lag = np.arange(_HISTORY)[::-1], np.arange(1, LAGS + 1)[:, None]
    # The steps beside a boundary hold some of both recordings.
    after = (age < lag) * np.where(age == lag - 1, 0.25, 1)
    before = [((age >= lag) & (age < lag + span)) * np.where(age == lag, 0.5, 1) for span in _SPANS_BEFORE]
    chunk_ages = np.arange(2, _HISTORY - _CHUNK_STEPS + 1, _CHUNK_STRIDE)
    chunks = (age >= chunk_ages[:, None]) & (age < chunk_ages[:, None] + _CHUNK_STEPS)
    earlier = [(chunk_ages > lag) & (chunk_ages < lag + reach) for reach in (_HISTORY, _NEAR_STEPS)]
    offsets = np.array([*_LEVEL_STEPS, *_DIP_STEPS, *_VOICE_STEPS, *_VOICE_STEPS])
    return _Masks(
        np.concatenate([after, *before, chunks], dtype=np.float32),
        np.where(earlier, 0, -2).astype(np.float32),
        _HISTORY - lag + offsets,
    )


def evidence(embeddings: Array, measures: Array) -> Array:
    """(..., LAGS, features), from histories: (..., steps, views x size) `embeddings` and (..., steps, 5) `measures`."""
    masks, lead = _masks(), measures.shape[:-2]
    sums = (masks.spans @ embeddings).reshape(*lead, len(masks.spans), -1, EMBEDDING_SIZE).swapaxes(-2, -3)
    lengths = np.sqrt(np.vecdot(sums, sums)) + 1e-6
    weights = matmul(measures[..., ADMITTED], masks.spans.T)
    after, last_6_s, last_40_s, last_2_min = (slice(start, start + LAGS) for start in range(0, 4 * LAGS, LAGS))
    chunks = slice(4 * LAGS, None)

    def cosine(one: slice, other: slice) -> Array:
        return np.asarray(np.vecdot(sums[..., one, :], sums[..., other, :]) / (lengths[..., one] * lengths[..., other]))

    to_chunks = sums[..., after, :] @ sums[..., chunks, :].swapaxes(-1, -2) / lengths[..., None, chunks]
    to_chunks /= lengths[..., after, None]
    uniformity = lengths / (weights[..., None, :] + 0.1)
    by_view = (
        *(cosine(after, before) for before in (last_6_s, last_40_s, last_2_min)),
        cosine(last_6_s, last_40_s),
        uniformity[..., after],
        uniformity[..., last_40_s],
        *((to_chunks + mask).max(axis=-1) for mask in masks.earlier),
    )
    sound = np.concatenate(by_view, axis=-2).swapaxes(-1, -2)
    shares = weights / masks.spans.sum(axis=1)
    amplitudes = matmul(10 ** (measures[..., LEVEL] / 20) * measures[..., ADMITTED], masks.spans[last_2_min].T)
    usual_level = 20 * np.log10((amplitudes + 0.3) / (weights[..., last_2_min] + 0.01))
    level_after = matmul(measures[..., LEVEL], masks.spans[after].T) / masks.spans[after].sum(axis=1)
    lag = np.broadcast_to(np.arange(1, LAGS + 1, dtype=np.float32), level_after.shape)
    by_lag = shares[..., after], shares[..., last_6_s], shares[..., last_40_s], np.log(lag), 1 / lag
    general = np.stack((_squashed(level_after - usual_level), *by_lag), axis=-1)
    return np.concatenate((sound, _surroundings(measures, usual_level), general), axis=-1)


def _surroundings(measures: Array, usual_level: Array) -> Array:
    """Levels, dips, speech and clarity around each moment; zero where that is still to come."""
    around = _masks().around
    counts = len(_LEVEL_STEPS), len(_DIP_STEPS), len(_VOICE_STEPS), len(_VOICE_STEPS)
    values = measures[..., np.minimum(around, _HISTORY - 1), np.repeat((LEVEL, DIP, SPEECH, CLARITY), counts)]
    values[..., : counts[0]] -= usual_level[..., None]
    decibels = values[..., : counts[0] + counts[1]]
    decibels[:] = _squashed(decibels)
    return np.asarray(values * (around < _HISTORY))


def _squashed(decibels: Array) -> Array:
    return np.arcsinh(decibels / 4)


@dataclass(frozen=True, eq=False)
class BoundaryDetector:
    """View i embeds the signature from `starts[i]` on, less `centre`, by `views[i]`. `network` gives log-odds."""

    centre: Array
    starts: list[int]
    views: list[Array]
    network: Projection

    def embed(self, steps: Steps) -> Array:
        """(..., steps, views x size). Each view's length is the step's admitted share."""
        shares = steps.measures[..., ADMITTED, None]
        centred = steps.signatures - STEP_HOPS * shares * self.centre
        parts = [
            matmul(centred[..., at : at + len(view)], view) for at, view in zip(self.starts, self.views, strict=True)
        ]
        return np.asarray(unit_length(np.stack(parts, axis=-2)).reshape(*shares.shape[:-1], -1) * shares)

    def weigh(self, steps: Steps, memories: Sequence[Memory]) -> Array:
        """(streams, steps, LAGS, features) of evidence for the next steps of some streams."""
        batch = Batch(steps.measures, memories)
        parts = {"embeddings": self.embed(steps), "measures": steps.measures}
        histories = (batch.with_past(("steps", name), part, _HISTORY - 1, cycle=0) for name, part in parts.items())
        return evidence(*(sliding(history, _HISTORY) for history in histories))

    def score(self, rows: Array, memories: Sequence[Memory]) -> list[list[list[float]]]:
        """For each stream and each step that its (hops, width) `hop_rows` complete, the log-odds at each lag."""
        by_count: defaultdict[int, dict[int, Array]] = defaultdict(dict)
        for stream, (its_rows, memory) in enumerate(zip(rows, memories, strict=True)):
            joined = np.concatenate((memory.get("step", its_rows[:0]), its_rows))
            whole = len(joined) - len(joined) % STEP_HOPS
            memory["step"] = joined[whole:].copy()
            if whole:
                by_count[whole][stream] = joined[:whole]
        scores: list[list[list[float]]] = [[] for _ in memories]
        for due in by_count.values():
            weighed = self.weigh(steps_of(np.stack(list(due.values()))), [memories[stream] for stream in due])
            for stream, log_odds in zip(due, self.network.apply(weighed)[..., 0].tolist(), strict=True):
                scores[stream] = log_odds
        return scores


@cache
def boundary_detector() -> BoundaryDetector:
    return BoundaryDetector(**unpack(read_plain(DETECTOR_FILE)))
