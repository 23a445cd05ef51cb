"""The latest word on each stream, for control, metrics and the log."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..common.units import HOP_SECONDS
from ..protocol import Event, Prediction, Status, Track
from .settings import StreamSettings

log = logging.getLogger(__name__)

# A stream may log a few lines at once, and then one every so often.
_LOG_BURST = 6
_LOG_SECONDS = 600.0


@dataclass
class Entry:
    source: str
    model: str
    status: Status | None = None
    prediction: Prediction | None = None
    logged: tuple[str, str] = ("connecting", "")
    log_debt_until: float = 0.0
    unlogged: int = 0

    def summary(self) -> dict[str, Any]:
        status = self.status or Status(stream="", time=0, position=0, health="connecting")
        heard = self.prediction if status.health == "live" else None
        fields = {
            name: getattr(status, name)
            for name in ("health", "detail", "hops", "dropped", "missing", "reconnects", "errors", "lag")
        }
        fields |= {name: getattr(heard, name, None) for name in ("state", "genre", "confidence", "level_db", "title")}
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
        status, heard = (entry.status, entry.prediction) if entry else (None, None)
        if not status or not heard or heard.position <= status.position:
            return status
        hops = status.hops + round((heard.position - status.position) / HOP_SECONDS)
        return replace(status, position=heard.position, hops=hops, state=heard.state, genre=heard.genre)

    def healths(self) -> list[str]:
        return [entry.status.health if entry.status else "connecting" for entry in self.entries.values()]


def _log_health(entry: Entry, status: Status) -> None:
    """Log a change of health. What is held back comes out with a later status, so the log ends on the truth."""
    now = time.monotonic()
    if entry.logged == (status.health, status.detail) or entry.log_debt_until > now + (_LOG_BURST - 1) * _LOG_SECONDS:
        return
    routine = not status.detail and (status.health == "ended" or entry.logged[0] == "connecting")
    level = {"failed": logging.ERROR}.get(status.health, logging.WARNING if status.detail else logging.INFO)
    more = f" ({entry.unlogged - 1} changes not logged)" if entry.unlogged > 1 else ""
    words = ": ".join(filter(None, (status.stream, status.health, status.detail)))
    log.log(logging.DEBUG if routine else level, "%s%s", words, more)
    entry.logged, entry.unlogged = (status.health, status.detail), 0
    entry.log_debt_until = max(entry.log_debt_until, now) + _LOG_SECONDS
