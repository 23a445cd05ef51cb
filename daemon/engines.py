"""The daemon's engines, and which streams each has. A few streams get a thread; many get a process for each core."""

import logging
import math
import os
import queue
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING

from ..common.parallel import core_count
from ..protocol import Event, Status
from .descriptors import most_sources_in_daemon, most_workers
from .engine import ABSENT_SECONDS, Assignment, Engine
from .loading import Loaded
from .settings import StreamSettings
from .stream import interruption

if TYPE_CHECKING:
    from subprocess import Popen

log = logging.getLogger(__name__)

STREAMS_AN_ENGINE = 64
HUNG_SECONDS = 20.0
_LONGEST_DELAY = 30.0
_STEADY_SECONDS = 60.0


def _weight(stream: StreamSettings) -> float:
    """In engines. An unpaced source could use a whole one."""
    return 1 / STREAMS_AN_ENGINE if stream.source.paced or stream.source.endless else 1


def _inherited(loaded: Loaded | None) -> list[int]:
    """The descriptors that a shell hands over for sources written <(command)."""
    locations = [stream.source.location for stream in loaded.settings.streams] if loaded else []
    return [
        int(found[2])
        for path in locations
        if (found := re.fullmatch(r"/(dev|proc/self)/fd/(\d+)", path)) and os.path.exists(path)
    ]


def _run_engine(link: Connection) -> None:
    with link:
        Engine(link).run()


class _Slot:
    """One engine and its successors."""

    def __init__(self, number: int) -> None:
        self._number = number
        self.streams: dict[str, StreamSettings] = {}
        self.first_hops: dict[str, int] = {}
        self.link: Connection | None = None
        self.process: Popen[bytes] | None = None
        self.progress_at = self.started_at = self.restart_at = time.monotonic()
        self.delay = 0.0

    def can_take(self, count: int) -> bool:
        """A thread's sources share the daemon's descriptors, and must never use them up."""
        is_thread = self.link and not self.process
        return not is_thread or count <= most_sources_in_daemon()

    def start(self, *, in_process: bool, engines: int, inherited: list[int]) -> None:
        link, far_end = Pipe()
        if in_process:
            threading.Thread(target=_run_engine, args=(far_end,), name="engine", daemon=True).start()
        else:
            import subprocess

            with far_end:
                arguments = map(str, (far_end.fileno(), self._number, engines))
                command = [sys.executable, "-P", "-m", f"{__package__}.worker", *arguments]
                # Its own session keeps Ctrl-C away, so that it can flush when the daemon tells it to stop.
                self.process = subprocess.Popen(
                    command, stdout=subprocess.DEVNULL, pass_fds=[far_end.fileno(), *inherited], start_new_session=True
                )
        self.link, self.progress_at, self.started_at = link, time.monotonic(), time.monotonic()
        self.orders: queue.SimpleQueue[Assignment | None] = queue.SimpleQueue()
        sending = Connection(os.dup(link.fileno()), readable=False)
        threading.Thread(target=_send_orders, args=(self.orders, sending), name="assign", daemon=True).start()

    def end(self) -> None:
        if self.link:
            self.orders.put(None)
            self.link.close()
        if self.process:
            self.process.kill()
            self.process.wait()
        self.link = self.process = None


def _send_orders(orders: "queue.SimpleQueue[Assignment | None]", link: Connection) -> None:
    """Models fill the pipe, so this waits for the engine; the publisher must not."""
    with link, suppress(OSError):
        while (order := orders.get()) is not None:
            link.send(order)
        link.send(None)


class Engines:
    """A stream stays with its engine. `last_status` says where a stream had got to, for when that is replaced."""

    def __init__(self, last_status: Callable[[str], Status | None]) -> None:
        self._last_status = last_status
        self._slots: list[_Slot] = []
        self._loaded: Loaded | None = None
        self._stopping = False
        self._received_at = time.monotonic()

    @property
    def running(self) -> bool:
        return not self._stopping or any(slot.link for slot in self._slots)

    @property
    def descriptors(self) -> list[int]:
        return [slot.link.fileno() for slot in self._slots if slot.link]

    @property
    def progress_at(self) -> float:
        """When the slowest engine was last heard."""
        return min((slot.progress_at for slot in self._slots), default=time.monotonic())

    def assign(self, loaded: Loaded) -> list[Event]:
        """Returns the removals that no engine is there to announce."""
        self._loaded = loaded
        streams = {stream.name: stream for stream in loaded.settings.streams}
        orphans = [
            status
            for slot in self._slots
            if not slot.link
            for name, status in self._statuses(slot).items()
            if name not in streams
        ]
        useful = min(core_count(), math.ceil(sum(map(_weight, streams.values()))))
        wanted = min(loaded.settings.workers or useful, len(streams), most_workers())
        if self._slots and not self._slots[0].can_take(len(streams)):
            wanted = max(wanted, 2)
        while len(self._slots) < wanted:
            self._slots.append(slot := _Slot(len(self._slots)))
            in_process = wanted == 1 and len(streams) <= most_sources_in_daemon()
            slot.start(in_process=in_process, engines=wanted, inherited=_inherited(loaded))
        # Streams can share a sound card only within one process, so the first engine has every device.
        devices = {name: stream for name, stream in streams.items() if stream.source.kind == "device"}
        for slot in self._slots:
            slot.first_hops = {
                name: slot.first_hops.get(name, 0) if slot.streams[name].source == streams[name].source else status.hops
                for name, status in self._statuses(slot).items()
                if name in streams
            }
            staying = slot.streams | devices if slot is self._slots[0] else slot.streams
            slot.streams = {name: streams.pop(name) for name in staying if name in streams}
        for name, stream in streams.items():
            roomy = (slot for slot in self._slots if slot.can_take(len(slot.streams) + 1))
            min(roomy, key=lambda slot: len(slot.streams)).streams[name] = stream
        for slot in self._slots:
            self._send_streams(slot, {})
        return [replace(status, time=time.time(), health="removed", detail="") for status in orphans]

    def receive(self, ready: set[object]) -> Iterator[list[Event]]:
        now = time.monotonic()
        # Workers that were suspended together with this process are not hung.
        was_absent, self._received_at = now > self._received_at + ABSENT_SECONDS, now
        for slot in self._slots:
            if was_absent and slot.process:
                slot.progress_at = now
            if not slot.link:
                if now > slot.restart_at and not self._stopping:
                    self._replace(slot)
            elif slot.link.fileno() in ready:
                try:
                    events = slot.link.recv()
                except (EOFError, OSError):
                    yield self._lose(slot, "stopped")
                else:
                    yield events
                    slot.progress_at = time.monotonic()
            elif slot.process and now > slot.progress_at + HUNG_SECONDS and not slot.link.poll():
                yield self._lose(slot, "hung")

    def stop(self) -> None:
        if not self._stopping:
            self._stopping = True
            for slot in self._slots:
                if slot.link:
                    slot.orders.put(None)

    def close(self) -> None:
        for slot in self._slots:
            slot.end()

    def _send_streams(self, slot: _Slot, resume: dict[str, Status]) -> None:
        if slot.link and self._loaded:
            models = {stream.model: self._loaded.models[stream.model] for stream in slot.streams.values()}
            keeping = self._loaded.settings.keeping
            slot.orders.put(Assignment(list(slot.streams.values()), models, resume, slot.first_hops.copy(), keeping))

    def _lose(self, slot: _Slot, how: str) -> list[Event]:
        """Returns the events that its streams can no longer send for themselves."""
        slot.end()
        if self._stopping:
            return []
        now = time.monotonic()
        slot.delay = 0 if now > slot.started_at + _STEADY_SECONDS else min(2 * slot.delay + 0.25, _LONGEST_DELAY)
        slot.restart_at = now + slot.delay
        log.error("an engine with %d streams %s, and is being replaced", len(slot.streams), how)
        return [
            event for status in self._statuses(slot).values() for event in interruption(status, f"its engine {how}")
        ]

    def _replace(self, slot: _Slot) -> None:
        try:
            slot.start(in_process=False, engines=len(self._slots), inherited=_inherited(self._loaded))
        except OSError as error:
            log.error("cannot start an engine: %s", error.strerror)
            slot.restart_at = time.monotonic() + _LONGEST_DELAY
        self._send_streams(slot, self._statuses(slot))

    def _statuses(self, slot: _Slot) -> dict[str, Status]:
        return {name: status for name in slot.streams if (status := self._last_status(name))}
