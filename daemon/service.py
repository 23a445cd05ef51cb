"""The daemon's main loop, which joins the engines to the publisher."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Pipe

import zmq

from ..errors import GenredError
from ..models.artifact import load_model
from ..protocol import HEARTBEAT_SECONDS, Event, Heartbeat, Status
from .engine import Assignment, Engine
from .publisher import Publisher
from .settings import DaemonSettings

log = logging.getLogger(__name__)

_POLL_MS = 200
# A subscriber's several subscriptions do not arrive together.
_SETTLE_SECONDS = 0.1


class Daemon:
    """Loads its models and binds when made, so that those faults show before `run`."""

    def __init__(self, settings: DaemonSettings) -> None:
        for stream in settings.streams:
            stream.source.require_present()
        self._settings = settings
        self._on_events: Callable[[Sequence[Event]], None] | None = None
        self._models = {name: load_model(name) for name in {stream.model for stream in settings.streams}}
        self._statuses: dict[str, Status] = {}
        self._stopping = False
        self._context = zmq.Context()
        try:
            self._publisher = Publisher(
                self._context, settings.bind, daemon=settings.name, streams=len(settings.streams)
            )
        except GenredError:
            self._context.destroy(linger=0)
            raise
        self.endpoints = self._publisher.endpoints

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread."""
        self._stopping = True

    def run(self, on_events: Callable[[Sequence[Event]], None] | None = None) -> bool:
        """Until stopped, or until every source has ended. Returns whether none failed."""
        self._on_events = on_events
        log.info("publishing on %s", ", ".join(self.endpoints))
        try:
            if self._settings.wait_for_subscriber:
                self._wait_for_subscriber()
            self._serve()
        finally:
            self._context.destroy()
        return all(status.health != "failed" for status in self._statuses.values())

    def _wait_for_subscriber(self) -> None:
        while not (self._stopping or self._publisher.has_subscriber):
            self._publisher.socket.poll(_POLL_MS)
            self._publisher.welcome()
        time.sleep(_SETTLE_SECONDS)

    def _serve(self) -> None:
        link, far_end = Pipe()

        def run_engine() -> None:
            with far_end:
                Engine(far_end).run()

        threading.Thread(target=run_engine, name="engine", daemon=True).start()
        link.send(Assignment(self._settings.streams, self._models))
        poller = zmq.Poller()
        poller.register(self._publisher.socket, zmq.POLLIN)
        poller.register(link.fileno(), zmq.POLLIN)
        next_heartbeat, told_to_stop = 0.0, False
        with link:
            while True:
                ready = dict(poller.poll(_POLL_MS))
                self._publisher.welcome()
                if link.fileno() in ready:
                    try:
                        self._publish(link.recv())
                    except EOFError:
                        return
                if time.monotonic() > next_heartbeat:
                    next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
                    self._publish([Heartbeat(time=time.time(), streams=[s.name for s in self._settings.streams])])
                if (self._stopping or self._all_finished()) and not told_to_stop:
                    link.send(None)
                    told_to_stop = True

    def _all_finished(self) -> bool:
        finished = sum(status.health in ("ended", "failed") for status in self._statuses.values())
        return finished == len(self._settings.streams)

    def _publish(self, events: Sequence[Event]) -> None:
        for event in events:
            self._publisher.publish(event)
            if isinstance(event, Status):
                before = self._statuses.get(event.stream)
                if event.detail and not (before and before.detail == event.detail):
                    log.warning("%s: %s: %s", event.stream, event.health, event.detail)
                self._statuses[event.stream] = event
        if self._on_events and events:
            self._on_events(events)
