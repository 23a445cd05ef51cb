"""The daemon's engines, and which streams each has."""

import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection, Pipe

from ..errors import GenredError
from ..protocol import Event
from .engine import Assignment, Engine
from .loading import Loaded


def _run_engine(link: Connection) -> None:
    with link:
        Engine(link).run()


class Engines:
    def __init__(self) -> None:
        self._link, far_end = Pipe()
        self._stopping = False
        self.running = True
        self.progress_at = time.monotonic()
        threading.Thread(target=_run_engine, args=(far_end,), name="engine", daemon=True).start()

    @property
    def descriptors(self) -> list[int]:
        return [self._link.fileno()]

    def assign(self, loaded: Loaded) -> None:
        self._link.send(Assignment(loaded.settings.streams, loaded.models))

    def receive(self, ready: set[object]) -> Iterator[list[Event]]:
        if self._link.fileno() in ready:
            try:
                yield self._link.recv()
            except (EOFError, OSError):
                if not self._stopping:
                    raise GenredError("the engine has stopped") from None
                self.running = False
            self.progress_at = time.monotonic()

    def stop(self) -> None:
        if not self._stopping:
            self._stopping = True
            self._link.send(None)

    def close(self) -> None:
        self._link.close()
