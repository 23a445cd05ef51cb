"""The daemon's main loop, which joins the engines to the publisher and answers the operator."""

import logging
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import zmq

from ..common.allocator import trim_heap_when_due
from ..common.system import Notifier
from ..protocol import Event, Heartbeat, Status
from .control import ControlServer, Request
from .engines import Engines
from .loading import Loaded, Reload, load
from .publisher import Publisher
from .roster import Roster
from .settings import DaemonSettings

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_BUSY_POLL_SECONDS = 0.02
_STUCK_SECONDS = 15.0
_REFUSAL_LOG_SECONDS = 600.0


class Daemon:
    """Loads its models and binds when made, so that those faults show before `run`. A reload calls `read_settings`."""

    def __init__(self, read_settings: Callable[[], DaemonSettings]) -> None:
        self._read_settings = read_settings
        self._loaded = load(read_settings())
        settings = self._loaded.settings
        self._roster = Roster()
        self._roster.expect(settings.streams)
        self._notifier = Notifier()
        self._on_events: Callable[[Sequence[Event]], None] = lambda events: None
        self._stopping = self._reload_wanted = self._started = self._finished = False
        self._reloading: tuple[Reload, list[Request]] | None = None
        self._reload_requests: list[Request] = []
        self._refusals_logged_at = -math.inf
        with ExitStack() as resources:
            context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
            resources.callback(context.destroy)
            self._publisher = Publisher(context, settings)
            self._control = resources.enter_context(closing(ControlServer(context, self._publisher.run)))
            self._metrics = None
            if settings.metrics:
                from .metrics import MetricsServer

                self._metrics = resources.enter_context(MetricsServer(settings.metrics, self._roster, self._is_working))
            self._engines = resources.enter_context(closing(Engines(self._roster.last_status)))
            self._resources = resources.pop_all()
        self.endpoints = self._publisher.endpoints

    @property
    def settings(self) -> DaemonSettings:
        return self._loaded.settings

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread, as `reload` is."""
        self._stopping = True

    def reload(self) -> None:
        self._reload_wanted = True

    def run(
        self, on_events: Callable[[Sequence[Event]], None] | None = None, *, has_room: Callable[[], bool] = lambda: True
    ) -> bool:
        """Until stopped, or until every source has ended. Returns whether none failed.

        `on_events` must not block. To slow the engines down, `has_room` says no; the daemon stays responsive meanwhile.
        """
        self._on_events = on_events or self._on_events
        with self._resources:
            log.info("publishing on %s%s", ", ".join(self.endpoints), " with CURVE" if self.settings.keys else "")
            if not self._control.path:
                log.warning("`genred ctl` cannot reach this daemon: set GENRED_RUNTIME to a short, private folder")
            if self._metrics:
                self._metrics.start()
            self._notifier.send("READY=1")
            while self._engines.running:
                self._step(read_engines=self._stopping or self._finished or has_room())
        return "failed" not in self._roster.healths()

    def _step(self, *, read_engines: bool) -> None:
        if not self._started and not self._stopping and self._publisher.is_ready:
            self._started = True
            self._engines.assign(self._loaded)
        seconds = _BUSY_POLL_SECONDS if self._reloading or not read_engines else _POLL_SECONDS
        engines = self._engines.descriptors if read_engines else []
        ready = self._publisher.poll(seconds, [self._control.socket, *engines])
        for events in self._engines.receive(ready):
            self._publish(events)
        if self._control.socket in ready:
            self._answer_requests()
        if self._stopping or self._finished:
            self._engines.stop()
        elif self._started:
            self._advance_reload()
        if self._publisher.heartbeat_is_due():
            self._beat()
        self._notifier.feed_watchdog(self._engines.progress_at)

    def _publish(self, events: Sequence[Event]) -> None:
        any_finished = False
        for event in events:
            self._publisher.publish(event)
            self._roster.note(event)
            any_finished |= isinstance(event, Status) and event.health in ("ended", "failed")
        if any_finished and not self._reloading:
            # A service stays up with failed streams, so that its operator can see why, and reload.
            self._finished = set(self._roster.healths()) <= ({"ended"} if self.settings.config else {"ended", "failed"})
        if events:
            self._on_events(events)

    def _beat(self) -> None:
        self._publish([Heartbeat(time=time.time(), streams=list(self._roster.entries))])
        trim_heap_when_due()
        counts = Counter(self._roster.healths())
        self._notifier.send("STATUS=" + ", ".join(f"{count} {health}" for health, count in counts.most_common()))
        now = time.monotonic()
        if now > self._refusals_logged_at + _REFUSAL_LOG_SECONDS and (refused := self._publisher.take_refusals()):
            log.warning("subscribers refused for an unknown key or for passing a limit: %d", refused)
            self._refusals_logged_at = now

    def _is_working(self) -> bool:
        return time.monotonic() - self._engines.progress_at < _STUCK_SECONDS

    def _answer_requests(self) -> None:
        for request in self._control.requests():
            if request.command == "reload":
                self._reload_requests.append(request)
            else:
                self._control.reply(request, self._status())

    def _status(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "daemon": settings.name,
            "pid": os.getpid(),
            "endpoints": self.endpoints,
            "config": str(settings.config or ""),
            "working": self._is_working(),
            "streams": {name: entry.summary() for name, entry in self._roster.entries.items()},
        }

    def _advance_reload(self) -> None:
        """Start a reload that is wanted, or apply one whose thread has ended. One bad file leaves all as it was."""
        if not self._reloading and (self._reload_wanted or self._reload_requests):
            self._reloading = Reload(self._read_settings, self._loaded), self._reload_requests
            self._reload_requests, self._reload_wanted = [], False
        if not self._reloading or self._reloading[0].is_alive():
            return
        (reload, requests), self._reloading = self._reloading, None
        if not reload.loaded:
            answer: dict[str, Any] = {"error": f"nothing was reloaded: {reload.fault}"}
            log.error("%s", answer["error"])
        else:
            answer = self._adopt(reload.loaded)
            log.info("reloaded: %s", ", ".join(f"{len(names)} {what}" for what, names in answer.items()))
        for request in requests:
            self._control.reply(request, answer)

    def _adopt(self, loaded: Loaded) -> dict[str, list[str]]:
        difference, self._loaded = loaded.difference(self._loaded), loaded
        self._publish(self._engines.assign(loaded))
        self._roster.expect(loaded.settings.streams)
        self._publisher.configure(loaded.settings)
        return difference
