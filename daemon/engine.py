"""Classifies a set of streams in batches. It exchanges only messages with the rest of the daemon."""

import os
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..common.allocator import trim_heap_when_due
from ..common.blocks import in_blocks
from ..common.units import HOP, Array
from ..models.catalogue import adopt_weights
from ..models.model import Model
from ..models.pipeline import admit, follow
from ..protocol import Event, Status
from .inlet import BLOCK_HOPS, Inlet
from .settings import KeepSettings, StreamSettings
from .sources.start import start_source
from .stream import StampedHop, Stream
from .turn import Turn

if TYPE_CHECKING:
    from .excerpt_writer import ExcerptWriter

TICK_SECONDS = 0.5
# A loop that has not turned for this long was suspended or starved.
ABSENT_SECONDS = 2.0
# How soon to look again at hops that cannot be timed yet.
_HELD_SECONDS = 0.1
# NumPy's cost for a call is shared by a batch. Beyond this size, its arrays leave the processor's cache.
_HOPS_A_BATCH = 64
# With many streams, a short wait for more hops makes each far cheaper.
_GATHER_SECONDS_A_STREAM = 0.0004
_LONGEST_GATHER_SECONDS = 0.06
_FLUSH_SECONDS = 0.3
_MOST_FLUSHED_HOPS = 1000


class LoadedModel(NamedTuple):
    """`stamp` changes when the model's file does. `weights` spare a worker process the cache, which may be gone."""

    stamp: object
    model: Model
    weights: dict[str, Array]


@dataclass(frozen=True)
class Assignment:
    """All the streams that an engine should have, and their models by the name in their settings.

    `resume` has the last status of each stream that an earlier engine had, and `first_hops` its count of hops when
    its source last changed.
    """

    streams: Sequence[StreamSettings]
    models: dict[str, LoadedModel]
    resume: dict[str, Status]
    first_hops: dict[str, int]
    keeping: KeepSettings | None


class Engine:
    """Takes an Assignment, or None to stop, from `link`. Sends lists of events, at least one list a tick."""

    def __init__(self, link: Connection) -> None:
        self._link = link
        self._streams: dict[str, Stream] = {}
        self._models: dict[str, LoadedModel] = {}
        self._outbox: list[Event] = []
        self._orders: deque[Assignment | None] = deque()
        self._ready: set[str] = set()
        self._wake = threading.Event()
        self._turn = Turn()
        self._excerpt_writer: ExcerptWriter | None = None

    def run(self) -> None:
        threading.Thread(target=self._receive_orders, name="orders", daemon=True).start()
        if os.environ.get("OPENBLAS_NUM_THREADS") != "1" or os.environ.get("OMP_NUM_THREADS") != "1":
            from threadpoolctl import threadpool_limits

            threadpool_limits(1)
        try:
            with suppress(ConnectionError):
                self._loop()
        finally:
            for stream in self._streams.values():
                stream.inlet.close()

    def _loop(self) -> None:
        next_tick, started = 0.0, time.monotonic()
        while True:
            self._wake.wait(max(0, min(next_tick - time.monotonic(), _HELD_SECONDS if self._ready else TICK_SECONDS)))
            self._wake.clear()
            while self._orders:
                if (order := self._orders.popleft()) is None:
                    return self._stop()
                self._assign(order)
            last_started, started = started, time.monotonic()
            if started > last_started + ABSENT_SECONDS:
                for stream in self._streams.values():
                    stream.allow_for_suspension(started - last_started)
            live = self._classify()
            if started >= next_tick:
                next_tick = started + TICK_SECONDS
                for stream in self._streams.values():
                    stream.check(started)
                self._send(even_if_empty=True)
                trim_heap_when_due()
            if live and len(self._streams) > 1:
                gather = min(_GATHER_SECONDS_A_STREAM * len(self._streams), _LONGEST_GATHER_SECONDS)
                time.sleep(max(0, started + gather - time.monotonic()))

    def _receive_orders(self) -> None:
        while True:
            try:
                order = self._link.recv()
            except (EOFError, OSError):
                order = None
            self._orders.append(order)
            self._wake.set()
            if order is None:
                return

    def _assign(self, assignment: Assignment) -> None:
        """Touch only what has changed. Hops that are queued stay queued when a model is swapped."""
        self._models = {
            name: old if (old := self._models.get(name)) and old.stamp == new.stamp else new
            for name, new in assignment.models.items()
        }
        for loaded in self._models.values():
            adopt_weights(loaded.weights)
        for name in self._streams.keys() - {settings.name for settings in assignment.streams}:
            self._streams.pop(name).stop("removed")
        for settings in assignment.streams:
            model, stream = self._models[settings.model].model, self._streams.get(settings.name)
            if not stream:
                resume = assignment.resume.get(settings.name)
                heard = resume.hops - assignment.first_hops.get(settings.name, 0) if resume else 0
                self._streams[settings.name] = Stream(
                    settings, model, self._start(settings, resume, heard), self._outbox, resume
                )
                continue
            if settings.source != stream.settings.source or stream.health == "failed":
                stream.inlet.close()
                stream.change_inlet(self._start(settings))
            stream.configure(settings, model)
        self._keep_excerpts(assignment.keeping)
        self._send()

    def _keep_excerpts(self, keeping: KeepSettings | None) -> None:
        if keeping:
            from .excerpt_writer import ExcerptWriter  # a daemon that only hears sound cards need not load FFmpeg

            self._excerpt_writer = self._excerpt_writer or ExcerptWriter()
            self._excerpt_writer.configure(keeping)
        for stream in self._streams.values():
            stream.keep_excerpts(self._excerpt_writer.save if keeping and self._excerpt_writer else None)

    def _start(self, settings: StreamSettings, resume: Status | None = None, heard_before: int = 0) -> Inlet:
        inlet = Inlet(partial(self._notify, settings.name), self._turn)
        inlet.hops_to_skip = heard_before
        if not resume or resume.health not in ("ended", "failed"):
            start_source(settings.name, settings.source, inlet)
        return inlet

    def _notify(self, name: str) -> None:
        self._ready.add(name)
        self._wake.set()

    def _classify(self) -> bool:
        """One round over the streams that have hops waiting. Returns whether they were all live ones."""
        names = [self._ready.pop() for _ in range(len(self._ready))]
        streams = [self._streams[name] for name in names if name in self._streams]
        now = time.monotonic()
        groups: defaultdict[tuple[Model, int], list[tuple[Stream, list[StampedHop]]]] = defaultdict(list)
        for stream in streams:
            if hops := stream.take(BLOCK_HOPS, now):
                groups[stream.listener.model, len(hops)].append((stream, hops))
            if stream.inlet.queue:
                self._ready.add(stream.settings.name)
                if hops:
                    self._wake.set()
        if groups:
            # Taken once a round, because under overload the engine waits behind every source each time that it asks.
            with self._turn:
                for (_, hop_count), members in groups.items():
                    for batch in in_blocks(members, _HOPS_A_BATCH // hop_count):
                        self._classify_batch(batch)
        for stream in streams:
            stream.check(now)
        self._send()
        return bool(groups) and all(hop_count < BLOCK_HOPS // 2 for _, hop_count in groups)

    def _classify_batch(self, members: list[tuple[Stream, list[StampedHop]]]) -> None:
        audio = np.concatenate([hop.audio for _, hops in members for hop, _, _ in hops]).reshape(len(members), -1, HOP)
        cues = [[hop.cue for hop in hops] for _, hops in members]
        listeners = [stream.listener for stream, _ in members]
        heard = admit(listeners, audio)
        readings = follow(listeners, heard, cues)
        for (stream, hops), decisions, its_readings in zip(members, heard.decisions, readings, strict=True):
            stream.hold_audio(hops, decisions)
            stream.hear(hops, its_readings)

    def _send(self, *, even_if_empty: bool = False) -> None:
        if self._outbox or even_if_empty:
            self._link.send(self._outbox)
            self._outbox.clear()

    def _stop(self) -> None:
        for stream in self._streams.values():
            stream.inlet.close()
        deadline = time.monotonic() + _FLUSH_SECONDS
        # Under a large backlog, one round would outlast the stop, and no stream could say that it has ended.
        backlog = sum(len(stream.inlet.queue) for stream in self._streams.values())
        while self._ready and time.monotonic() < deadline and backlog <= _MOST_FLUSHED_HOPS:
            self._classify()
        for stream in self._streams.values():
            stream.stop("ended")
        self._send()
        if self._excerpt_writer:
            self._excerpt_writer.drain()
