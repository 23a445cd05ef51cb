"""Notices: lost events, timeouts and restarts, which a subscriber infers from each event's `run` and `seq`."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ..protocol import Event, Heartbeat

_MOST_LOSSES_NAMED = 3


@dataclass(frozen=True)
class Lost:
    """`count` events on `topic` never arrived."""

    endpoint: str
    topic: str
    count: int


@dataclass(frozen=True)
class Quiet:
    """Nothing has come for a while, not even a heartbeat. `daemon` and `run` are empty if nothing ever did."""

    endpoint: str
    daemon: str
    run: str


@dataclass(frozen=True)
class Heard:
    """An event has come from the endpoint, for the first time or after it was `Quiet`."""

    endpoint: str


@dataclass(frozen=True)
class Restarted:
    """The endpoint is now served by another run than `run`, whose state no longer holds.

    `renamed` is the daemon's new name, if it has one.
    """

    endpoint: str
    daemon: str
    run: str
    renamed: str | None = None


@dataclass(frozen=True)
class Namesakes:
    """The daemons at two endpoints have the same name and both have `stream`, so clients cannot tell those apart."""

    endpoint: str
    daemon: str
    stream: str


Notice: TypeAlias = Lost | Quiet | Heard | Restarted | Namesakes
Message: TypeAlias = Event | Notice


def describe_notice(message: Message) -> str | None:
    """Words for a notice that a person should know of."""
    if isinstance(message, Quiet):
        return f"no daemon answers at {message.endpoint}; still trying"
    if isinstance(message, Namesakes):
        return f"two daemons named {message.daemon} have the stream {message.stream}; start one with another --name"
    return f"{message.count} events on {message.topic} were lost" if isinstance(message, Lost) else None


def describe_notices(messages: Sequence[Message]) -> list[str]:
    """Lines for a log. After a stall, every topic has lost events, so only the first few of those are named."""
    lost = [message for message in messages if isinstance(message, Lost)]
    others = (message for message in messages if not isinstance(message, Lost))
    return list(filter(None, map(describe_notice, (*others, *lost[:_MOST_LOSSES_NAMED]))))


class EndpointMonitor:
    """Follows one endpoint. `sequences` is shared, so that one daemon reached by two endpoints counts once."""

    def __init__(self, endpoint: str, sequences: dict[str, dict[str, int]]) -> None:
        self._endpoint = endpoint
        self._sequences = sequences
        self._daemon = self._run = ""
        self._heard_at = time.monotonic()
        self._quiet = False
        self._clashes: Counter[tuple[str, str]] = Counter()
        self.heartbeat: Heartbeat | None = None

    def deduplicate(self, event: Event) -> Iterator[Message]:
        """The event unless it is a repeat, after any notice that it gives rise to."""
        if self._quiet or not self._run:
            yield Heard(self._endpoint)
        self._heard_at, self._quiet = time.monotonic(), False
        if event.run != self._run:
            if self._run:
                self._sequences.pop(self._run, None)
                renamed = event.daemon if event.daemon != self._daemon else None
                yield Restarted(self._endpoint, self._daemon, self._run, renamed)
            self._daemon, self._run = event.daemon, event.run
        seen, topic = self._sequences.setdefault(event.run, {}), event.topic
        last = seen.get(topic, event.seq - 1)
        if event.seq > last:
            seen[topic] = event.seq
            if event.seq > last + 1:
                yield Lost(self._endpoint, topic, event.seq - last - 1)
            yield event

    def find_namesakes(self, other: "EndpointMonitor") -> Iterator[Namesakes]:
        """Call this after a heartbeat. A clash must show twice, since a restart looks like one for a moment."""
        ours, theirs = self.heartbeat, other.heartbeat
        if ours and theirs and ours.daemon == theirs.daemon and ours.run != theirs.run and not other._quiet:
            self._clashes[ours.run, theirs.run] += 1
            if self._clashes[ours.run, theirs.run] == 2:
                yield from (
                    Namesakes(self._endpoint, ours.daemon, name) for name in ours.streams if name in theirs.streams
                )

    def check_timeout(self, timeout: float) -> Iterator[Quiet]:
        if not self._quiet and time.monotonic() - self._heard_at > timeout:
            self._quiet = True
            yield Quiet(self._endpoint, self._daemon, self._run)
