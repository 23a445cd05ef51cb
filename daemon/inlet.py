"""The hand-over from a source's thread to the engine."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from ..common.units import Array
from .turn import Turn

PATIENCE_SECONDS = 8.0
LONGEST_WAIT_SECONDS = 5.0
# RFC 8216 6.3.3: HLS playback starts this far from the end of a live playlist.
SEGMENTS_FROM_EDGE = 3
MOST_QUEUED = 32
BLOCK_HOPS = 32
"""An unpaced source delivers this many at once, and the engine takes as many. Two such streams fill a batch."""


class Closed(Exception):  # noqa: N818
    """Unwinds a source whose stream was stopped."""


class Gap(NamedTuple):
    """What lies between two hops: seconds that were thrown away or never sent, or a fault of unknown length."""

    dropped: float = 0.0
    missing: float = 0.0
    is_fault: bool = False


class QueuedHop(NamedTuple):
    audio: Array
    arrived: float
    title: str | None
    after_gap: Gap | None


class Inlet:
    """A bounded queue of hops, and what the source has to say about its health.

    The stream is stalled after `patience` seconds with no audio. `segment_seconds` is for HLS, whose audio is late by
    up to that much even when all is well. `hops_to_skip` of a recording were heard by an earlier engine.
    """

    def __init__(self, notify: Callable[[], None], turn: Turn) -> None:
        self.turn = turn
        self.live = False
        self.patience = PATIENCE_SECONDS
        self.segment_seconds = 0.0
        self.title: str | None = None
        self.fault = ""
        self.outcome: Literal["ended", "failed"] | None = None
        self.reconnects = 0
        self.errors = 0
        self.dropped = 0.0
        self.delivered = 0
        self.hops_to_skip = 0
        self.queue: deque[QueuedHop] = deque()
        self._notify = notify
        self._room = threading.Event()
        self._closed = threading.Event()
        self._interrupts: set[Callable[[], None]] = set()
        self._gap: Gap | None = None

    def put(self, hops: Array) -> None:
        """Queue (hops, HOP) audio, waiting while the queue is full."""
        while len(self.queue) >= MOST_QUEUED and not self._closed.is_set():
            self._room.wait(1)
            self._room.clear()
        self.require_open()
        arrived = time.monotonic()
        for audio in hops:
            self.queue.append(QueuedHop(audio, arrived, self.title, self._gap))
            self._gap = None
        self.delivered += len(hops)
        self.fault = ""
        self._notify()

    def take(self, most: int) -> list[QueuedHop]:
        was_full = len(self.queue) >= MOST_QUEUED - 1
        taken = [self.queue.popleft() for _ in range(min(most, len(self.queue)))]
        if was_full:
            self._room.set()
        return taken

    def mark_gap(self, *, dropped: float = 0.0, missing: float = 0.0) -> None:
        """The next hop does not follow on from the last."""
        before = self._gap or Gap()
        self._gap = Gap(before.dropped + dropped, before.missing + missing, before.is_fault)
        self.dropped += dropped

    def report_fault(self, detail: str) -> None:
        self.fault = detail
        self.title = None
        self._gap = (self._gap or Gap())._replace(is_fault=True)
        self._notify()

    def finish(self, outcome: Literal["ended", "failed"], detail: str = "") -> None:
        self.fault, self.outcome = detail, outcome
        self._notify()

    def sleep(self, seconds: float) -> None:
        if self._closed.wait(max(seconds, 0)):
            raise Closed

    @property
    def is_over(self) -> bool:
        return bool(self.outcome) or self._closed.is_set()

    def require_open(self) -> None:
        if self._closed.is_set():
            raise Closed

    @contextmanager
    def interrupted_by(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """While inside, `close` calls `interrupt` to end whatever the source is waiting for."""
        self._interrupts.add(interrupt)
        try:
            self.require_open()
            yield
        finally:
            self._interrupts.discard(interrupt)

    def close(self) -> None:
        self._closed.set()
        self._room.set()
        for interrupt in tuple(self._interrupts):
            interrupt()
