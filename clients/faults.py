"""Detects dead air, lost streams and lost daemons, from events and from their absence."""

import logging
import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from ..errors import require_range
from ..protocol import QUIETEST_DB, Event, Heartbeat, Status, Verdict
from .incidents import Alert, Fault, Incident
from .notices import Heard, Message, Quiet, Restarted
from .subscriber import QUIET_SECONDS

log = logging.getLogger(__name__)

# The level must be low for this many hops in a row, so that a pause between two sentences is no fault.
_LOW_HOPS = 4
# A stream sends a status every second heartbeat, unless its engine is stuck.
_MOST_MISSED_BEATS = 8
_SWEEP_SECONDS = 1.0


class _Stream:
    """It is observed only when its daemon sends events, so a lost daemon's streams neither fire nor resolve."""

    def __init__(self, name: str, after: float, now: float) -> None:
        self.name = name
        self.incident = Incident(after, now)
        self.missed_beats = self.low_hops = 0
        self.observed_at = self.sound_at = now
        self.is_suspended = False
        self.ended_at: float | None = None

    def observe(self, fault: Fault | None, daemon: str, now: float) -> Alert | None:
        if self.is_suspended or now > self.observed_at + QUIET_SECONDS:
            self.incident.skip_to(now)
            self.sound_at = now
        self.observed_at, self.is_suspended, self.ended_at = now, False, None
        self.incident.observe(fault, now, lag=now - self.sound_at)
        if fault:
            self.sound_at = now
        return self.incident.alert(daemon, self.name)


@dataclass
class _LostDaemon:
    """One daemon may have been reached at several endpoints."""

    name: str
    run: str
    incident: Incident
    endpoints: set[str] = field(default_factory=set)
    quiet: set[str] = field(default_factory=set)


class FaultFinder:
    """A fault must last `after` seconds. Music or speech under `below` dBFS is one.

    Streams are keyed by their daemon's run, and pass to the next run at a restart, since daemons' names may clash or
    change. An `expected` stream that no daemon has gets a warning.
    """

    def __init__(self, *, after: float, below: float, expected: Collection[str] = ()) -> None:
        require_range("--after", after, 0, 86_400)
        require_range("--below", below, QUIETEST_DB, 0)
        self._after, self._below = after, below
        self._runs: dict[str, dict[str, _Stream]] = {}
        self._inherited: dict[str, _Stream] = {}
        self._lost: list[_LostDaemon] = []
        self._missing = set(expected)
        self._started_at: float | None = None
        self._swept_at = -math.inf

    def update(self, messages: Iterable[Message], now: float) -> list[Alert]:
        """Call this often, also with no messages. `now` is monotonic."""
        alerts: list[Alert | None] = []
        for message in messages:
            if isinstance(message, Event):
                alerts += self._on_event(message, now)
            elif isinstance(message, Restarted):
                self._inherited |= self._runs.pop(message.run, {})
            elif isinstance(message, Quiet):
                self._on_quiet(message, now)
            elif isinstance(message, Heard):
                for daemon in self._lost:
                    daemon.quiet.discard(message.endpoint)
        alerts += self._observe_daemons(now)
        if now >= self._swept_at + _SWEEP_SECONDS:
            self._swept_at = now
            alerts += self._close_ended(now)
        self._warn_of_missing(now)
        return [alert for alert in alerts if alert]

    def _on_event(self, event: Event, now: float) -> Iterator[Alert | None]:
        streams = self._runs.setdefault(event.run, {})
        while self._inherited:  # the event that follows the notice is the new run's first
            name, inherited = self._inherited.popitem()
            inherited.is_suspended, streams[name] = True, inherited
        if isinstance(event, Heartbeat):
            yield from self._on_heartbeat(event, streams, now)
        elif isinstance(event, Status | Verdict):
            self._missing.discard(event.stream)
            if event.stream not in streams:
                streams[event.stream] = _Stream(event.stream, self._after, now)
            stream = streams[event.stream]
            stream.missed_beats = 0
            if isinstance(event, Status):
                yield self._on_status(event, stream, now)
            elif event.state:
                yield self._on_prediction(event, stream, now)

    def _on_prediction(self, event: Verdict, stream: _Stream, now: float) -> Alert | None:
        is_low = event.level_db is not None and event.level_db < self._below
        stream.low_hops = stream.low_hops + 1 if is_low else 0
        # Once there is a fault, only a proper level is a recovery.
        is_quiet = is_low and (stream.low_hops >= _LOW_HOPS or stream.incident.fault)
        fault = None
        if event.state in ("silence", "noise"):
            fault = Fault("silence" if event.state == "silence" else "noise")
        elif is_quiet:
            fault = Fault("quiet", f"under {self._below:g} dBFS")
        elif not is_low:
            stream.sound_at = now
        return stream.observe(fault, event.daemon, now)

    def _on_status(self, status: Status, stream: _Stream, now: float) -> Alert | None:
        if status.health == "removed":
            return stream.incident.close("removed")
        if status.health == "ended":
            stream.is_suspended = True
            if not status.stopping and stream.ended_at is None:
                stream.ended_at = now
        elif status.health != "live":
            return stream.observe(Fault("lost_stream", status.detail), status.daemon, now)
        return None

    def _on_heartbeat(self, beat: Heartbeat, streams: dict[str, _Stream], now: float) -> Iterator[Alert | None]:
        for name in streams.keys() - set(beat.streams):
            yield streams.pop(name).incident.close("removed")
        for stream in streams.values():
            stream.missed_beats += 1
            if stream.missed_beats > _MOST_MISSED_BEATS:
                yield stream.observe(Fault("lost_stream", "the daemon tells nothing of it"), beat.daemon, now)
            elif not stream.is_suspended:
                yield stream.observe(stream.incident.fault, beat.daemon, now)

    def _close_ended(self, now: float) -> Iterator[Alert | None]:
        """Only after a while, since older daemons do not say whether it is they or the source that ended."""
        for streams in self._runs.values():
            for stream in streams.values():
                if stream.ended_at is not None and now >= stream.ended_at + QUIET_SECONDS:
                    yield stream.incident.close("ended")

    def _on_quiet(self, notice: Quiet, now: float) -> None:
        known = (each for each in self._lost if notice.endpoint in each.endpoints or each.run == notice.run != "")
        if not (daemon := next(known, None)):
            daemon = _LostDaemon(notice.daemon or notice.endpoint, notice.run, Incident(self._after, now))
            self._lost.append(daemon)
        daemon.run = notice.run
        daemon.endpoints.add(notice.endpoint)
        daemon.quiet.add(notice.endpoint)

    def _observe_daemons(self, now: float) -> Iterator[Alert | None]:
        for daemon in self._lost:
            fault = Fault("lost_daemon", ", ".join(sorted(daemon.quiet))) if daemon.quiet else None
            daemon.incident.observe(fault, now, lag=QUIET_SECONDS)
            yield daemon.incident.alert(daemon.name, None)
        self._lost = [daemon for daemon in self._lost if daemon.incident.is_open]

    def _warn_of_missing(self, now: float) -> None:
        if self._started_at is None and self._runs:
            self._started_at = now
        if self._missing and self._started_at is not None and now > self._started_at + QUIET_SECONDS:
            log.warning("no daemon has the stream %s; check --stream", ", ".join(sorted(self._missing)))
            self._missing.clear()
