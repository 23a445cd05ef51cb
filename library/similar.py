"""Retrieval by example: tracks ranked by the distance between their embeddings."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.blocks import in_blocks
from ..errors import AudioError, GenredError, UsageError
from .analysis import has_embeddings
from .index import Entry, Files, Index

_COMPARED_AT_ONCE = 128


class Match(NamedTuple):
    entry: Entry
    distance: float


def find_similar(query: Path, tracks: Files, index: Index) -> Iterator[Match]:
    """The tracks other than the query, nearest first, by Hellinger distance: 0 is the same, 1 nothing in common."""
    (example,) = index.entries([query], "embedding", announce=False)
    if isinstance(example.result, AudioError):
        raise GenredError(f"{query}: {example.result}")
    if not example.detail and not has_embeddings(index.model):
        raise UsageError(
            f"the model {index.model.name} is a Gaussian mixture, which cannot compare tracks; choose another --model"
        )
    if not example.detail:
        raise GenredError(f"{query}: it holds no music")
    entries = [entry for entry in index.readable(tracks, "embedding") if entry.detail and not _is_same(entry, example)]
    wanted = np.frombuffer(example.detail, np.float16).astype(np.float32)
    distances = np.empty(len(entries))
    for block, out in zip(in_blocks(entries, _COMPARED_AT_ONCE), in_blocks(distances, _COMPARED_AT_ONCE), strict=True):
        packed = b"".join(entry.detail for entry in block)
        differences = np.frombuffer(packed, np.float16).reshape(-1, len(wanted)) - wanted
        out[:] = np.sqrt(np.vecdot(differences, differences) / 2)
    return (Match(entries[place], float(distances[place])) for place in np.argsort(distances, kind="stable"))


def _is_same(entry: Entry, other: Entry) -> bool:
    """Under any link, but a copy is another track."""
    try:
        return entry.recording == other.recording and os.path.samefile(entry.name, other.name)
    except OSError:
        return False
