"""Typed subscribers, blocking and asyncio. Both reconnect by themselves and drop repeats."""

import math
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import Self

import zmq

from ..common.keys import read_pair, read_public
from ..errors import UsageError, suggest
from ..protocol import (
    DEFAULT_ENDPOINT,
    HEARTBEAT_SECONDS,
    KINDS,
    MAX_EVENT_BYTES,
    Event,
    Heartbeat,
    ProtocolError,
    decode,
)
from .names import require_stream_name
from .notices import EndpointMonitor, Lost, Message

QUIET_SECONDS = 3.5 * HEARTBEAT_SECONDS
_POLL_SECONDS = 0.25
_MOST_QUEUED = 20_000


def _as_list(values: str | Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _prefixes(kinds: list[str], streams: list[str]) -> list[str]:
    for kind in kinds:
        if kind not in KINDS:
            raise UsageError(f"there are no {kind!r} events; {suggest(kind, KINDS)}")
    for stream in streams:
        require_stream_name(stream)
    endings = [f"{stream}/" for stream in streams] or [""]
    return [f"{kind}/{ending}" for kind in kinds if kind != "heartbeat" for ending in endings] + ["heartbeat/"]


def _curve_keys(
    key: str | os.PathLike[str] | None,
    server_keys: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    endpoints: int,
) -> list[tuple[bytes, bytes, bytes] | None]:
    servers = [server_keys] if isinstance(server_keys, str | os.PathLike) else list(server_keys)
    if not key and not servers:
        return [None] * endpoints
    if not key or len(servers) not in (1, endpoints):
        raise UsageError("CURVE needs your secret key (--key), and a --server-key for all endpoints or for each")
    pair = read_pair(key)
    return [None if str(path) == "-" else (read_public(path), *pair) for path in servers] * (endpoints // len(servers))


class _Subscription:
    def __init__(
        self,
        endpoints: str | Iterable[str] = DEFAULT_ENDPOINT,
        *,
        kinds: str | Iterable[str] = (),
        streams: str | Iterable[str] = (),
        key: str | os.PathLike[str] | None = None,
        server_keys: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
        quiet_seconds: float = QUIET_SECONDS,
    ) -> None:
        """Subscribe to one or more daemons: to all their events, or only to some `kinds` and `streams`.

        For CURVE, `key` is this client's secret key file, and `server_keys` the daemons' public ones: one for all, or
        one for each endpoint, with "-" for a daemon that uses none.
        """
        self.lost = 0
        self.malformed = 0
        self._kinds = _as_list(kinds) or list(KINDS)
        self._quiet_seconds = quiet_seconds
        self._pending: deque[Event] = deque()
        self._monitors: dict[zmq.Socket[bytes], EndpointMonitor] = {}
        prefixes = _prefixes(self._kinds, _as_list(streams))
        sequences: dict[str, dict[str, int]] = {}
        endpoints = _as_list(endpoints) or [DEFAULT_ENDPOINT]
        for endpoint, curve in zip(endpoints, _curve_keys(key, server_keys, len(endpoints)), strict=True):
            socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
            if curve:
                socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = curve
            self._monitors[socket] = EndpointMonitor(endpoint, sequences)
            self._connect(socket, endpoint, prefixes)

    def close(self) -> None:
        for socket in self._monitors:
            socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, socket: "zmq.Socket[bytes]", endpoint: str, prefixes: list[str]) -> None:
        socket.linger = 0
        socket.maxmsgsize = MAX_EVENT_BYTES
        socket.rcvhwm = _MOST_QUEUED
        socket.reconnect_ivl_max = 2000
        socket.ipv6 = "[" in endpoint
        # A host that lost power never closes its connections. The kernel probes even while this reader is slow.
        socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 10
        socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 5, 3
        for prefix in prefixes:
            socket.subscribe(prefix)
        try:
            socket.connect(endpoint)
        except zmq.ZMQError:
            self.close()
            raise UsageError(f"{endpoint!r} is not an endpoint; write it like {DEFAULT_ENDPOINT}") from None

    def _collect(self) -> list[Message]:
        """All that has arrived, without waiting."""
        messages: list[Message] = [*self._pending]
        self._pending.clear()
        for number, (socket, monitor) in enumerate(self._monitors.items()):
            for _ in range(_MOST_QUEUED):
                try:
                    event = decode(socket.recv_multipart(zmq.DONTWAIT))
                except zmq.Again:
                    break
                except ProtocolError:
                    self.malformed += 1
                    continue
                if event:
                    messages.extend(monitor.deduplicate(event))
                if isinstance(event, Heartbeat):
                    monitor.heartbeat = event
                    for earlier in list(self._monitors.values())[:number]:
                        messages.extend(monitor.find_namesakes(earlier))
            messages.extend(monitor.check_timeout(self._quiet_seconds))
        self.lost += sum(message.count for message in messages if isinstance(message, Lost))
        if "heartbeat" in self._kinds:
            return messages
        return [message for message in messages if not isinstance(message, Heartbeat)]

    def _next_event(self) -> Event | None:
        if not self._pending:
            self._pending = deque(message for message in self._collect() if isinstance(message, Event))
        return self._pending.popleft() if self._pending else None

    def _register(self, poller: zmq.Poller) -> None:
        for socket in self._monitors:
            poller.register(socket, zmq.POLLIN)

    @staticmethod
    def _waits(timeout: float | None) -> Iterator[int]:
        """Short waits in milliseconds, up to the timeout, so that a quiet daemon is noticed on time."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (left := deadline - time.monotonic()) > 0:
            yield math.ceil(1000 * min(left, _POLL_SECONDS))


class Subscriber(_Subscription):
    """Iterate over it for events. `lost` counts those that never arrived. Use it from one thread only."""

    def receive(self, timeout: float | None = None) -> Event | None:
        """The next event, or None after `timeout` seconds."""
        waits = self._waits(timeout)
        while (event := self._next_event()) is None and (wait := next(waits, 0)):
            self._wait(wait)
        return event

    def drain(self, timeout: float | None = None) -> list[Message]:
        """Every event that is waiting, and every notice; an empty list if none comes within `timeout` seconds."""
        waits = self._waits(timeout)
        while not (messages := self._collect()) and (wait := next(waits, 0)):
            self._wait(wait)
        return messages

    def __iter__(self) -> Iterator[Event]:
        while event := self.receive():
            yield event

    def _wait(self, milliseconds: int) -> None:
        self._register(poller := zmq.Poller())
        poller.poll(milliseconds)


class AsyncSubscriber(_Subscription):
    """`Subscriber` for asyncio."""

    async def receive(self, timeout: float | None = None) -> Event | None:
        waits = self._waits(timeout)
        while (event := self._next_event()) is None and (wait := next(waits, 0)):
            await self._wait(wait)
        return event

    async def drain(self, timeout: float | None = None) -> list[Message]:
        waits = self._waits(timeout)
        while not (messages := self._collect()) and (wait := next(waits, 0)):
            await self._wait(wait)
        return messages

    async def __aiter__(self) -> AsyncIterator[Event]:
        while event := await self.receive():
            yield event

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def _wait(self, milliseconds: int) -> None:
        import zmq.asyncio

        self._register(poller := zmq.asyncio.Poller())
        await poller.poll(milliseconds)
