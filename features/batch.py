"""The unit of work of every front end."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..common.units import Array

T = TypeVar("T")

Memory: TypeAlias = dict[Hashable, Array]
"""All that one stream's front ends remember between batches. A new stream starts with an empty one."""


class Batch:
    """The next hops of some streams: `audio` is (streams, hops, HOP), with a memory for each stream."""

    def __init__(self, audio: Array, memories: Sequence[Memory]) -> None:
        self.audio = audio
        self.streams, self.hops = audio.shape[:2]
        self._memories = memories
        self._results: dict[Hashable, Any] = {}

    def shared(self, stage: Callable[..., T], *settings: Hashable) -> T:
        """`stage(self, *settings)`, computed once however many front ends ask for it."""
        key = (stage, *settings)
        if key not in self._results:
            self._results[key] = stage(self, *settings)
        result: T = self._results[key]
        return result

    def with_past(self, key: Hashable, values: Array, past: int, *, cycle: int = 1) -> Array:
        """(streams, steps, ...) `values`, each stream's preceded by its `past` earlier steps. A `key` is for one use.

        Before a stream began, its first `cycle` steps went round and round; with a `cycle` of 0 there were zeros.
        """
        if not past:
            return values
        joined = np.empty((self.streams, past + values.shape[1], *values.shape[2:]), values.dtype)
        joined[:, past:] = values
        self._recall(key, values, cycle, joined[:, :past])
        self._remember(key, joined[:, -past:])
        return joined

    def difference(self, key: Hashable, values: Array, lag: int) -> Array:
        """Each step of `values` less the one `lag` steps before it, without the copy that `with_past` would make.

        A hop must have at least `lag` steps. Before a stream began, its first step was held.
        """
        change = np.empty_like(values)
        self._recall(key, values, 1, change[:, :lag])
        self._remember(key, values[:, -lag:])
        np.subtract(values[:, :lag], change[:, :lag], out=change[:, :lag])
        np.subtract(values[:, lag:], values[:, :-lag], out=change[:, lag:])
        return change

    def _recall(self, key: Hashable, values: Array, cycle: int, out: Array) -> None:
        for stream, memory in enumerate(self._memories):
            if (earlier := memory.get(key)) is None:
                memory[key] = earlier = np.zeros_like(out[stream])
                if cycle:
                    earlier[...] = values[stream, np.arange(-len(earlier), 0) % cycle]
            out[stream] = earlier

    def _remember(self, key: Hashable, latest: Array) -> None:
        for stream, memory in enumerate(self._memories):
            memory[key][...] = latest[stream]

    def by_hop(self, frames: Array) -> Array:
        """(streams, frames, ...) to (streams, hops, frames a hop, ...)."""
        return frames.reshape(self.streams, self.hops, -1, *frames.shape[2:])
