"""Each stream's latest status and prediction, for the control socket, the metrics and the log."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..common.units import HOP_SECONDS
from ..protocol import Event, Prediction, Status, Track
from .settings import StreamSettings

log = logging.getLogger(__name__)

# A leaky bucket limits each stream to a burst of lines, and then to one in this many seconds.
_LOG_BURST = 6
_LOG_SECONDS = 600.0


@dataclass
class Entry:
    source: str
    model: str
    status: Status | None = None
    prediction: Prediction | None = None
    logged: tuple[str, str] = ("connecting", "")
    bucket_empty_at: float = 0.0
    unlogged: int = 0

    def summary(self) -> dict[str, Any]:
        status = self.status or Status(stream="", time=0, position=0, health="connecting")
        prediction = self.prediction if status.health == "live" else None
        fields = {
            name: getattr(status, name)
            for name in ("health", "detail", "hops", "dropped", "missing", "reconnects", "errors", "lag")
        }
        fields |= {
            name: getattr(prediction, name, None) for name in ("state", "genre", "confidence", "level_db", "title")
        }
        return {"source": self.source, "model": self.model, **fields}


class Roster:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}

    def expect(self, streams: Sequence[StreamSettings]) -> None:
        entries = {stream.name: self.entries.get(stream.name) or Entry("", "") for stream in streams}
        for stream in streams:
            entries[stream.name].source, entries[stream.name].model = stream.source.shown, stream.model
        self.entries = entries  # replaced whole, since the metrics thread reads it

    def note(self, event: Event) -> None:
        if isinstance(event, Prediction):
            if entry := self.entries.get(event.stream):
                entry.prediction = event
        elif isinstance(event, Track) and (entry := self.entries.get(event.stream)) and entry.status:
            entry.status = replace(entry.status, tracks=event.track)
        elif isinstance(event, Status) and (entry := self.entries.get(event.stream)):
            before, entry.status = entry.status, event
            entry.unlogged += bool(before and (before.health, before.detail) != (event.health, event.detail))
            _log_health(entry, event)

    def last_status(self, name: str) -> Status | None:
        """A stream's status, brought up to its latest prediction."""
        entry = self.entries.get(name)
        status, prediction = (entry.status, entry.prediction) if entry else (None, None)
        if not status or not prediction or prediction.position <= status.position:
            return status
        hops = status.hops + round((prediction.position - status.position) / HOP_SECONDS)
        return replace(status, position=prediction.position, hops=hops, state=prediction.state, genre=prediction.genre)

    def healths(self) -> list[str]:
        return [entry.status.health if entry.status else "connecting" for entry in self.entries.values()]


def _log_health(entry: Entry, status: Status) -> None:
    """Log a change of health. One that the rate limit holds back is logged with a later status, if it still holds."""
    now = time.monotonic()
    is_limited = entry.bucket_empty_at > now + (_LOG_BURST - 1) * _LOG_SECONDS
    if is_limited or entry.logged == (status.health, status.detail):
        return
    routine = not status.detail and (status.health == "ended" or entry.logged[0] == "connecting")
    level = {"failed": logging.ERROR}.get(status.health, logging.WARNING if status.detail else logging.INFO)
    more = f" ({entry.unlogged - 1} changes not logged)" if entry.unlogged > 1 else ""
    message = ": ".join(filter(None, (status.stream, status.health, status.detail)))
    log.log(logging.DEBUG if routine else level, "%s%s", message, more)
    entry.logged, entry.unlogged = (status.health, status.detail), 0
    entry.bucket_empty_at = max(entry.bucket_empty_at, now) + _LOG_SECONDS
