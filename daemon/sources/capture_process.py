"""The daemon's side of capture.py: one child process, whose blocks go to every stream that subscribes."""

import os
import queue
import select
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import msgpack
import numpy as np

from ...audio.devices import Device
from ...common.units import Array
from ...errors import GenredError
from ..inlet import Closed
from ..scheduling import ordinary_scheduling
from .retry import SourceError

_HUNG_SECONDS = 15.0
_EXIT_SECONDS = 2.0
_MOST_QUEUED = 200
_GONE = "the device went away"


class Block(NamedTuple):
    """(channels, samples), with the errors and the seconds dropped since the block before."""

    samples: Array
    rate: float
    errors: int
    dropped: float


class Subscription:
    """One stream's queue. A stream that falls behind loses its own audio, and holds up no other."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Block | Exception] = queue.SimpleQueue()
        self._errors, self._dropped = 0, 0.0

    def offer(self, block: Block) -> None:
        self._errors += block.errors
        self._dropped += block.dropped
        if self._queue.qsize() < _MOST_QUEUED:
            self._queue.put(block._replace(errors=self._errors, dropped=self._dropped))
            self._errors, self._dropped = 0, 0.0
        else:
            self._dropped += block.samples.shape[1] / block.rate

    def fail(self, error: Exception) -> None:
        self._queue.put(error)

    def cancel(self) -> None:
        self.fail(Closed())

    def blocks(self) -> Iterator[Block]:
        while isinstance(item := self._queue.get(), Block):
            yield item
        raise item


class CaptureProcess:
    """The child is reference-counted: it is killed when the last `held` block ends."""

    def __init__(self) -> None:
        self.channels = 0
        self._lock = threading.Lock()
        self._holders = 0
        self._fault = ""
        self._subscriptions: set[Subscription] = set()
        self._reader: threading.Thread | None = None
        with ordinary_scheduling():
            # Its own session keeps Ctrl-C from reaching it first, and ALSA's chatter on stderr helps nobody.
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.capture"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._messages = self._read()

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Yields whether it is still running."""
        with self._lock:
            self._holders += 1
            is_running = not self._fault
        try:
            yield is_running
        finally:
            with self._lock:
                self._holders -= 1
                is_last = not self._holders
                if is_last:
                    self._fault = self._fault or _GONE
            if is_last:
                self.kill()
                if not self._reader:
                    self._reap()

    @contextmanager
    def feeding(self, subscription: Subscription) -> Iterator[None]:
        with self.held():
            with self._lock:
                if self._fault:
                    raise SourceError(self._fault)
                self._subscriptions.add(subscription)
            try:
                yield
            finally:
                with self._lock:
                    self._subscriptions.remove(subscription)

    def list_devices(self) -> list[Device]:
        return [Device(**fields) for fields in next(self._messages)["devices"]]

    def open(self, device: Device, channel: int) -> None:
        assert self._child.stdin
        with suppress(BrokenPipeError):  # the next read tells why
            self._child.stdin.write(f"{device.index} {channel}\n".encode())
        self.channels = next(self._messages)["channels"]
        reader = threading.Thread(target=self._distribute, args=(device.rate,), name="capture", daemon=True)
        reader.start()
        self._reader = reader

    def kill(self) -> None:
        self._child.kill()

    def wait(self) -> None:
        """Until the child has exited and so freed its device, but not for ever: a driver can block the exit."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_SECONDS)

    def _read(self) -> Iterator[dict[str, Any]]:
        """The child's messages. Raises when it reports a fault, exits or hangs."""
        assert self._child.stdout
        descriptor, unpacker, poller = self._child.stdout.fileno(), msgpack.Unpacker(), select.poll()
        poller.register(descriptor, select.POLLIN)
        while poller.poll(_HUNG_SECONDS * 1000) and (data := os.read(descriptor, 1 << 16)):
            unpacker.feed(data)
            for message in unpacker:
                if "fault" in message:
                    raise (SourceError if message["transient"] else GenredError)(message["fault"])
                yield message
        raise SourceError(_GONE)

    def _distribute(self, rate: float) -> None:
        errors, dropped, fault = 0, 0.0, _GONE
        try:
            for message in self._messages:
                samples = np.frombuffer(message["samples"], np.float32).reshape(-1, self.channels).T
                block = Block(samples, rate, message["errors"] - errors, message["dropped"] - dropped)
                errors, dropped = message["errors"], message["dropped"]
                with self._lock:
                    for subscription in self._subscriptions:
                        subscription.offer(block)
        except GenredError as error:
            fault = str(error)
        finally:
            with self._lock:
                self._fault = fault
                for subscription in self._subscriptions:
                    subscription.fail(SourceError(fault))
            self._reap()

    def _reap(self) -> None:
        self.kill()
        self.wait()
        for pipe in filter(None, (self._child.stdin, self._child.stdout)):
            pipe.close()
