"""Retrieval by example: tracks ranked by the distance between their histograms."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..audio.parallel import map_files
from ..errors import AudioError, GenredError, UsageError
from ..models.classifier import tally_file
from ..models.model import Model
from ..models.quantisers import Mixtures
from ..models.scorers import Network
from ..training.data.cache import Cache, digest, file_key
from ..units import Array

_SAVE_SECONDS = 60
_COMPARED_AT_ONCE = 2048


class Match(NamedTuple):
    path: Path
    distance: float


def signature(model: Model, path: Path) -> Array:
    """The square root of a track's histogram, or of a network's activations as shares.

    The product of two is their Bhattacharyya coefficient.
    """
    if isinstance(model.quantiser, Mixtures) and not isinstance(model.scorer, Network):
        raise UsageError(f"the model {model.name} makes no histograms; choose one with words, cells or prototypes")
    tally = tally_file(path, model)
    if not tally.hops:
        raise AudioError("it holds no music")
    counts = model.part("counts", tally.sum)
    if isinstance(model.scorer, Network):
        counts = model.scorer.activations((counts / tally.hops).astype(np.float32))
    return np.asarray(np.sqrt(counts / counts.sum()), np.float16)


def find_similar(
    query: Path,
    tracks: Sequence[Path],
    model: Model,
    index_key: object,
    report: Callable[[str], None],
    jobs: int | None = None,
) -> list[Match]:
    """The tracks other than the query, nearest first, by Hellinger distance: 0 is the same, 1 nothing in common.

    Their signatures are kept in one cache entry under `index_key`, and made only for new or changed files.
    """
    try:
        wanted = signature(model, query).astype(np.float32)
    except AudioError as error:
        raise GenredError(f"{query}: {error}") from None
    keys = [file_key(track) for track in tracks]
    signatures = _signatures(tracks, keys, len(wanted), model, index_key, report, jobs)
    distances = np.empty(len(tracks))
    for start in range(0, len(tracks), _COMPARED_AT_ONCE):
        part = signatures[start : start + _COMPARED_AT_ONCE].astype(np.float32)
        distances[start : start + len(part)] = np.where(part.any(axis=1), np.linalg.norm(part - wanted, axis=1), np.inf)
    own = file_key(query)
    order = np.argsort(distances, kind="stable")
    return [
        Match(tracks[i], float(distances[i] / np.sqrt(2))) for i in order if distances[i] < np.inf and keys[i] != own
    ]


def _signatures(
    tracks: Sequence[Path],
    keys: Sequence[object],
    size: int,
    model: Model,
    index_key: object,
    report: Callable[[str], None],
    jobs: int | None,
) -> Array:
    """(tracks, size), with zeros for a track that holds no music."""
    cache = Cache()
    index = np.zeros(len(tracks), [("key", "S32"), ("signature", "f2", size)])
    digests = [digest(key).encode() for key in keys]
    stored = cache.load(index_key)
    places = {} if stored is None else {key: place for place, key in enumerate(stored["key"].tolist())}
    missing = []
    for place, name in enumerate(digests):
        if stored is not None and name in places:
            index[place] = stored[places[name]]
        else:
            missing.append(place)
    if missing:
        report(f"listening to {len(missing)} new tracks")
        saved_at = time.monotonic()
        try:
            for place, result in zip(
                missing, map_files(partial(signature, model), [tracks[i] for i in missing], jobs), strict=True
            ):
                if isinstance(result, AudioError):
                    report(f"skipped {tracks[place]}: {result}")
                    if not os.access(tracks[place], os.R_OK):
                        continue  # it may be readable next time
                index[place] = digests[place], 0 if isinstance(result, AudioError) else result
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    cache.store(index_key, index)
                    saved_at = time.monotonic()
        finally:
            cache.store(index_key, index)
    return index["signature"]
