"""The one socket that events leave by."""

import errno
import math
import os
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import zmq

from ..errors import GenredError, UsageError
from ..protocol import HEARTBEAT_SECONDS, Change, Event, Status, encode
from .authenticator import Authenticator
from .control import is_listening
from .settings import DaemonSettings
from .subscriber_limits import MOST_MESSAGES, SubscriberLimits

_LINGER_MS = 500
# A subscriber's several subscriptions do not arrive together.
_SETTLE_SECONDS = 0.1
_QUEUED_A_STREAM = 8
_LEAST_QUEUED = 10_000
# Every subscriber gets what is sent again, so those that join within this time are served together.
_RESEND_SECONDS = 0.1
_BUSY_POLL_SECONDS = 0.02


class Publisher:
    """Numbers events and sends them, never waiting. Its owner must call `poll` often, to serve new subscribers.

    It keeps a last value cache: a new subscriber is sent each stream's latest change and status again.
    """

    def __init__(self, context: "zmq.Context[zmq.Socket[bytes]]", settings: DaemonSettings) -> None:
        self.endpoints: list[str] = []
        self._socket = context.socket(zmq.XPUB)
        self._socket.xpub_verbose = True
        self._socket.linger = _LINGER_MS
        self._authenticator = Authenticator(self._socket, settings.keys)
        self._limits = SubscriberLimits(self._socket)
        self._sockets = self._socket, self._authenticator.socket, self._limits.monitor
        self.configure(settings)
        self._daemon = settings.name
        self.start_run()
        self._new_subscriptions: set[bytes] = set()
        self._resent_at = self._heartbeat_at = -math.inf
        self._ready_at = math.inf if settings.wait_for_subscriber else -math.inf
        for endpoint in settings.bind:
            self._bind(endpoint)

    @property
    def is_ready(self) -> bool:
        """Whether the first subscriber is there, or none is waited for."""
        return time.monotonic() > self._ready_at and not self._new_subscriptions

    def start_run(self) -> None:
        self.run = os.urandom(8).hex()
        self._sequence: Counter[str] = Counter()
        self._latest: dict[bytes, bytes] = {}

    def configure(self, settings: DaemonSettings) -> None:
        """Apply the settings that a reload may change."""
        self._socket.sndhwm = max(_LEAST_QUEUED, _QUEUED_A_STREAM * len(settings.streams))
        if settings.keys:
            self._authenticator.allowed = settings.keys.allowed

    def publish(self, event: Event) -> None:
        topic = event.topic
        event.seq = self._sequence[topic] = self._sequence[topic] + 1
        event.daemon, event.run = event.daemon or self._daemon, self.run
        key, body = encode(event)
        if isinstance(event, Change | Status):
            self._latest.pop(key, None)  # keeps the cache in the order of publication
            if isinstance(event, Status) and event.health == "removed":
                self._latest.pop(f"change/{event.stream}/".encode(), None)
            else:
                self._latest[key] = body
        self._send(key, body)

    def poll(self, seconds: float, others: Iterable["zmq.Socket[bytes] | int"] = ()) -> set[object]:
        """Serve subscribers for up to `seconds`, or until one of `others` can be read. Returns those that can."""
        if not self.is_ready:
            seconds = min(seconds, _BUSY_POLL_SECONDS)
        watched = [(each, zmq.POLLIN) for each in (*self._sockets, *others)]
        readable: set[object] = {each for each, _ in zmq.zmq_poll(watched, math.ceil(1000 * seconds))}
        if not readable.isdisjoint(self._sockets):
            self._take_subscriptions()
        if self._new_subscriptions and time.monotonic() > self._resent_at + _RESEND_SECONDS:
            self._resend_latest()
        return readable

    def heartbeat_is_due(self) -> bool:
        """True once every HEARTBEAT_SECONDS."""
        now = time.monotonic()
        if is_due := now > self._heartbeat_at + HEARTBEAT_SECONDS:
            self._heartbeat_at = now
        return is_due

    def take_refusals(self) -> int:
        """How many subscribers were refused or disconnected since the last call."""
        count = self._authenticator.refused + self._limits.refused
        self._authenticator.refused = self._limits.refused = 0
        return count

    def _take_subscriptions(self) -> None:
        self._limits.count_connections()
        self._authenticator.answer_requests()
        for _ in range(MOST_MESSAGES):
            if not self._socket.poll(0):
                break
            message = self._socket.recv(copy=False)
            if self._limits.admits(message) and message.bytes.startswith(b"\x01"):
                self._ready_at = min(self._ready_at, time.monotonic() + _SETTLE_SECONDS)
                self._new_subscriptions.add(message.bytes[1:])

    def _resend_latest(self) -> None:
        prefixes = self._new_subscriptions
        lengths = set(map(len, prefixes))
        for topic, body in self._latest.items():
            if any(topic[:length] in prefixes for length in lengths if length <= len(topic)):
                self._send(topic, body)
        prefixes.clear()
        self._resent_at = time.monotonic()

    def _send(self, topic: bytes, body: bytes) -> None:
        self._socket.send(topic, zmq.SNDMORE)
        self._socket.send(body)

    def _bind(self, endpoint: str) -> None:
        in_use = GenredError(
            f"{endpoint} is in use, perhaps by another genred; stop that, or choose another with --bind"
        )
        path = endpoint.removeprefix("ipc://")
        # ZeroMQ would delete whatever has this name.
        if path != endpoint and os.path.exists(path) and (not Path(path).is_socket() or is_listening(path)):
            raise in_use
        self._socket.ipv6 = "[" in endpoint
        try:
            self._socket.bind(endpoint.replace("://localhost:", "://127.0.0.1:"))
        except zmq.ZMQError as error:
            if error.errno == errno.EADDRINUSE:
                raise in_use from None
            raise UsageError(
                f"cannot publish on {endpoint}: {os.strerror(error.errno or 0)}; check the address"
            ) from None
        self.endpoints.append(bound := self._socket.getsockopt_string(zmq.LAST_ENDPOINT))
        self._limits.addresses.add(path if path != endpoint else bound.rpartition(":")[2])
