"""One stream inside an engine: its health, and its readings as events."""

import time
from dataclasses import replace
from typing import Any

from ..models.listener import Listener, Reading
from ..models.model import Model
from ..protocol import Change, Event, Health, Prediction, State, Status
from ..units import HOP_SECONDS
from .inlet import LONGEST_WAIT_SECONDS, Inlet, QueuedHop
from .settings import StreamSettings

STATUS_SECONDS = 4.0
_OVERLOAD_NOTICE_SECONDS = 10.0


def interruption(last: Status, detail: str) -> list[Event]:
    """What to publish for a stream whose engine is gone."""
    if last.health in ("ended", "failed"):
        return []
    status = replace(last, time=time.time(), health="stalled", detail=detail, state=None, genre=None)
    previous = {"state": last.state, "genre": last.genre}
    change = Change(stream=last.stream, time=status.time, position=last.position, previous=previous)
    return [change, status] if last.state else [status]


class Stream:
    """Appends its events to `outbox`. Health follows samples, whatever the source's socket or device says."""

    def __init__(
        self, settings: StreamSettings, model: Model, inlet: Inlet, outbox: list[Event], resume: Status | None = None
    ) -> None:
        self.settings = settings
        self.inlet = inlet
        self.listener = Listener(model, settings.listening)
        self.health: Health = "connecting"
        self._outbox = outbox
        self._detail = ""
        self._verdict: tuple[State | None, str | None] | None = None
        self._hops = 0
        self._shed = 0.0
        self._dropped_before = 0.0
        self._lag = 0.0
        self._heard_at = time.monotonic()
        self._dropped_at = -_OVERLOAD_NOTICE_SECONDS
        if resume:
            self._hops, self._verdict = resume.hops, (None, None)
            self._shed = self._dropped_before = resume.dropped
            self.health, self._detail = resume.health, resume.detail
            inlet.reconnects += resume.reconnects + (not self.finished)
            inlet.errors += resume.errors
        self._publish_status()

    @property
    def finished(self) -> bool:
        return self.health in ("ended", "failed", "removed")

    @property
    def dropped(self) -> float:
        return self._shed + self.inlet.dropped

    @property
    def position(self) -> float:
        return self._hops * HOP_SECONDS + self.dropped

    def take(self, most: int, now: float) -> list[QueuedHop]:
        """The next hops that follow on from one another. Live audio that has waited too long is shed."""
        queue = self.inlet.queue
        while self.inlet.live and queue and now - queue[0].arrived > LONGEST_WAIT_SECONDS:
            self._shed += HOP_SECONDS * len(self.inlet.take(1))
            self.start_afresh()
        count = min(most, len(queue))
        hops = self.inlet.take(next((index for index in range(1, count) if queue[index].after_gap), count))
        if hops and hops[0].after_gap:
            self.start_afresh()
        return hops

    def start_afresh(self) -> None:
        self.listener = Listener(self.listener.model, self.settings.listening)

    def configure(self, settings: StreamSettings, model: Model) -> None:
        if model is not self.listener.model or settings.listening != self.settings.listening:
            self.listener = Listener(model, settings.listening)
        self.settings = settings

    def change_inlet(self, inlet: Inlet) -> None:
        """Listen to another source. The position and the counters go on."""
        self._shed += self.inlet.dropped
        inlet.reconnects, inlet.errors = self.inlet.reconnects, self.inlet.errors
        self.inlet, self._heard_at = inlet, time.monotonic()
        self._set_health("connecting")

    def hear(self, hops: list[QueuedHop], readings: list[Reading]) -> None:
        self._heard_at = time.monotonic()
        self._lag = self._heard_at - hops[-1].arrived
        if self.health != "live":
            self._set_health("live")
        for hop, reading in zip(hops, readings, strict=True):
            self._hops += 1
            fields: dict[str, Any] = {
                "stream": self.settings.name,
                "time": hop.time,
                "position": self.position,
                "state": reading.state,
                "genre": reading.genre,
                "confidence": reading.confidence,
                "scores": reading.scores,
                "tags": reading.tags,
                "level_db": round(reading.level_db, 1),
                "model": self.listener.model.name,
                "title": hop.title,
            }
            self._outbox.append(Prediction(**fields))
            if self._verdict != (reading.state, reading.genre):
                self._publish_change(Change(**fields))

    def check(self, now: float) -> None:
        """Bring the health up to date, and repeat the status when it is due."""
        inlet = self.inlet
        outcome, fault = inlet.outcome, inlet.fault  # read before the queue, which the source fills first
        if self.dropped > self._dropped_before:
            self._dropped_before, self._dropped_at = self.dropped, now
        if not (inlet.queue or self.finished):
            if outcome:
                self._set_health(outcome, fault)
            elif fault or now - self._heard_at > inlet.patience:
                self._set_health("stalled", fault or "no audio is arriving")
        if self.health == "live":
            overloaded = now - self._dropped_at < _OVERLOAD_NOTICE_SECONDS
            self._set_health("live", "falling behind: dropping the oldest audio" if overloaded else "")
        if now > self._status_due:
            self._publish_status()

    def stop(self, health: Health) -> None:
        self.inlet.close()
        if health == "removed" or not self.finished:
            self._set_health(health)

    def _set_health(self, health: Health, detail: str = "") -> None:
        if (health, detail) == (self.health, self._detail):
            return
        if self.health == "live" != health:
            self.start_afresh()
            self._lag = 0.0
            model = self.listener.model.name
            self._publish_change(
                Change(stream=self.settings.name, time=time.time(), position=self.position, model=model)
            )
        self.health, self._detail = health, detail
        self._publish_status()

    def _publish_change(self, change: Change) -> None:
        if self._verdict:
            change.previous = {"state": self._verdict[0], "genre": self._verdict[1]}
        self._verdict = change.state, change.genre
        self._outbox.append(change)

    def _publish_status(self) -> None:
        self._status_due = time.monotonic() + STATUS_SECONDS
        state, genre = self._verdict or (None, None)
        self._outbox.append(
            Status(
                stream=self.settings.name,
                time=time.time(),
                position=self.position,
                state=state,
                genre=genre,
                health=self.health,
                detail=self._detail,
                hops=self._hops,
                dropped=round(self.dropped, 3),
                reconnects=self.inlet.reconnects,
                errors=self.inlet.errors,
                lag=round(self._lag, 3),
            )
        )
