"""What one hearing of a file gives: all that any command will ask of it."""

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

# Kept apart, so that a query reads and decodes only what it needs. A summary is JSON, and a signature is float16.
Part = Literal["verdict", "summary", "signature"]
PARTS: tuple[Part, ...] = ("verdict", "summary", "signature")


class Verdict(NamedTuple):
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
    def of(cls, heard: Summary) -> Self:
        nearest = max(heard.scores, key=heard.scores.__getitem__, default=None)
        figures = heard.tempo, heard.energy, heard.valence
        return cls(heard.state, heard.seconds, heard.genre, heard.confidence, nearest, *figures)


def has_signatures(model: Model) -> bool:
    return isinstance(model.scorer, Network) or not isinstance(model.quantiser, Mixtures)


def signature(model: Model, tally: Tally) -> Array:
    """The square root of a track's histogram, or of a network's activations as shares. Empty if there is no music.

    The product of two is their Bhattacharyya coefficient.
    """
    if not tally.hops or not has_signatures(model):
        return np.empty(0, np.float16)
    counts = model.part("counts", tally.sum)
    if isinstance(model.scorer, Network):
        counts = model.scorer.activations((counts / tally.hops).astype(np.float32))
    return np.asarray(np.sqrt(counts / counts.sum()), np.float16)


def hear(model: Model, path: Path) -> dict[Part, bytes]:
    """Raises AudioError only if the file cannot be read, which may pass. That it is no audio is a result."""
    try:
        tally = tally_file(path, model)
    except AudioError as error:
        if isinstance(error.__context__, OSError):
            raise
        return {"verdict": msgpack.packb(str(error), unicode_errors="replace"), "summary": b"", "signature": b""}
    summary = tally.summarise(model)
    return {
        "verdict": msgpack.packb(Verdict.of(summary), unicode_errors="replace"),
        "summary": json.dumps(vars(summary)).encode(),
        "signature": signature(model, tally).tobytes(),
    }


def read_verdict(packed: bytes) -> Verdict | AudioError:
    values = msgpack.unpackb(packed)
    return AudioError(values) if isinstance(values, str) else Verdict._make(values)
