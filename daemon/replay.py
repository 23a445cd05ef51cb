"""Publishing saved events again."""

import json
import math
import time
from collections.abc import Iterator
from pathlib import Path

import zmq
from pydantic_core import from_json

from ..errors import GenredError, UsageError
from ..protocol import MAX_EVENT_BYTES, Heartbeat, Prediction, ProtocolError, Status, StreamEvent, from_map
from .publisher import Publisher
from .settings import DaemonSettings
from .stream import STATUS_SECONDS

_POLL_SECONDS = 0.05


def read_events(path: Path) -> Iterator[StreamEvent]:
    """The events in a file of `--json` lines. A last line that was cut off is passed over."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(8 * MAX_EVENT_BYTES), ""), start=1):
                try:
                    event = None if line.isspace() else from_map(_parsed(line))
                except (ValueError, RecursionError, ProtocolError) as error:
                    if number > 1 and not line.endswith("\n") and not file.read(1):
                        return
                    cause = error if isinstance(error, ProtocolError) else "it is not JSON"
                    raise GenredError(
                        f"{path} line {number}: {cause}; save events with `genred watch --json`"
                    ) from None
                if isinstance(event, StreamEvent):
                    yield event
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GenredError(f"{path} is not UTF-8 text; save events with `genred watch --json`") from None


def _parsed(line: str) -> object:
    try:
        return from_json(line)
    except ValueError:  # it is twice as fast as json, but refuses the lone surrogate that a file's name may leave
        return json.loads(line)


class Replay:
    """Events keep their daemon's name and their time, so a recorder that has them already adds nothing."""

    def __init__(self, path: Path, settings: DaemonSettings, context: "zmq.Context[zmq.Socket[bytes]]") -> None:
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is not a file; save the events first")
        self._path = path
        self._streams: dict[str, dict[str, None]] = {}
        self._longest_gap = math.inf
        for event in read_events(path):  # a bad line shows before anything is published
            self._streams.setdefault(event.daemon, {})[event.stream] = None
            if isinstance(event, Prediction):
                # A running daemon is never silent for longer, but a log begins with a change that may be hours old.
                self._longest_gap = STATUS_SECONDS + 1
        if not self._streams:
            raise GenredError(f"{path} holds no events; save some with `genred watch --json`")
        self.publisher = Publisher(context, settings)
        self._polled_at = -math.inf

    def play(self, speed: float) -> None:
        """Once through, as a run of its own."""
        while not self.publisher.is_ready:
            self.publisher.poll(_POLL_SECONDS)
        due, reached = time.monotonic(), math.inf
        for event in read_events(self._path):
            due += min(max(event.time - reached, 0), self._longest_gap) / speed
            reached = event.time if reached == math.inf else max(reached, event.time)
            self._wait_until(due)
            if isinstance(event, Status) and event.health == "removed":
                self._streams[event.daemon].pop(event.stream, None)
            else:
                self._streams.setdefault(event.daemon, {})[event.stream] = None
            self.publisher.publish(event)
        self._wait_until(time.monotonic() + _POLL_SECONDS)
        self.publisher.start_run()

    def _wait_until(self, due: float) -> None:
        """Subscribers are served meanwhile, and now and then when the events are overdue."""
        while (now := time.monotonic()) < due or now > self._polled_at + _POLL_SECONDS:
            if self.publisher.heartbeat_is_due():
                for daemon, streams in self._streams.items():
                    self.publisher.publish(Heartbeat(daemon=daemon, time=time.time(), streams=list(streams)))
            self.publisher.poll(min(max(0, due - now), _POLL_SECONDS))
            self._polled_at = time.monotonic()
