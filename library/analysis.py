"""Analysing a file once, for all that `classify`, `tag`, `playlist` and `similar` will ask of it."""

import json
from pathlib import Path
from typing import Literal, NamedTuple, Self

import msgpack
import numpy as np

from ..common.units import Array
from ..errors import AudioError
from ..models.classifier import tally_file
from ..models.model import Model
from ..models.quantisers import Mixtures
from ..models.scorers import Network
from ..models.summary import Summary, Tally

# Stored separately, so that a query reads only what it needs: as msgpack, JSON and float16.
Part = Literal["result", "summary", "embedding"]
PARTS: tuple[Part, ...] = ("result", "summary", "embedding")


class Result(NamedTuple):
    """A `Summary` without its scores and tags. `nearest` is the genre with the top score, sure or not."""

    state: str
    seconds: float
    genre: str | None
    confidence: float | None
    nearest: str | None = None
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None

    @classmethod
    def of(cls, summary: Summary) -> Self:
        nearest = max(summary.scores, key=summary.scores.__getitem__, default=None)
        figures = summary.tempo, summary.energy, summary.valence
        return cls(summary.state, summary.seconds, summary.genre, summary.confidence, nearest, *figures)


def has_embeddings(model: Model) -> bool:
    return isinstance(model.scorer, Network) or not isinstance(model.quantiser, Mixtures)


def embedding(model: Model, tally: Tally) -> Array:
    """The square root of a track's L1-normalised histogram or hidden activations. Empty if there is no music.

    The dot product of two is their Bhattacharyya coefficient, and their distance is proportional to Hellinger's.
    """
    if not tally.hops or not has_embeddings(model):
        return np.empty(0, np.float16)
    counts = model.part("counts", tally.sum)
    if isinstance(model.scorer, Network):
        counts = model.scorer.activations((counts / tally.hops).astype(np.float32))
    return np.asarray(np.sqrt(counts / counts.sum()), np.float16)


def analyse(model: Model, path: Path) -> dict[Part, bytes]:
    """A file that is not audio gets its error stored. An I/O error may be temporary, so that one is raised."""
    try:
        tally = tally_file(path, model)
    except AudioError as error:
        if isinstance(error.__context__, OSError):
            raise
        return {"result": msgpack.packb(str(error), unicode_errors="replace"), "summary": b"", "embedding": b""}
    summary = tally.summarise(model)
    return {
        "result": msgpack.packb(Result.of(summary), unicode_errors="replace"),
        "summary": json.dumps(vars(summary)).encode(),
        "embedding": embedding(model, tally).tobytes(),
    }


def read_result(packed: bytes) -> Result | AudioError:
    values = msgpack.unpackb(packed)
    return AudioError(values) if isinstance(values, str) else Result._make(values)
