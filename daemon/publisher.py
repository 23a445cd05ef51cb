"""The one socket that events leave by."""

import errno
import os
import time
from collections import Counter
from pathlib import Path

import zmq

from ..errors import GenredError, UsageError
from ..protocol import Change, Event, Status, encode
from .control import is_listening
from .doorman import MOST_MESSAGES, Doorman
from .settings import DaemonSettings

LINGER_MS = 500
# A subscriber's several subscriptions do not arrive together.
SETTLE_SECONDS = 0.1
_QUEUED_A_STREAM = 8
_LEAST_QUEUED = 10_000
# Every subscriber gets each replay, so a crowd of newcomers shares one.
_REPLAY_SECONDS = 0.1


class Publisher:
    """Numbers events and sends them, never waiting. A new subscriber gets the latest change and status again."""

    def __init__(self, context: "zmq.Context[zmq.Socket[bytes]]", settings: DaemonSettings) -> None:
        self.has_subscriber = False
        self.endpoints: list[str] = []
        self._socket = context.socket(zmq.XPUB)
        self._socket.xpub_verbose = True
        self._socket.linger = LINGER_MS
        self.make_room(len(settings.streams))
        self.doorman = Doorman(self._socket, settings.keys)
        self.sockets = self._socket, *self.doorman.sockets
        self._daemon = settings.name
        self.start_run()
        self._wanted: set[bytes] = set()
        self._replayed_at = 0.0
        for endpoint in settings.bind:
            self._bind(endpoint)

    def start_run(self) -> None:
        self.run = os.urandom(8).hex()
        self._sequence: Counter[str] = Counter()
        self._latest: dict[bytes, bytes] = {}

    def make_room(self, streams: int) -> None:
        self._socket.sndhwm = max(_LEAST_QUEUED, _QUEUED_A_STREAM * streams)

    def publish(self, event: Event) -> None:
        topic = event.topic
        event.seq = self._sequence[topic] = self._sequence[topic] + 1
        event.daemon, event.run = event.daemon or self._daemon, self.run
        key, body = encode(event)
        if isinstance(event, Change | Status):
            self._latest.pop(key, None)  # keeps the replay in the order of publication
            if isinstance(event, Status) and event.health == "removed":
                self._latest.pop(f"change/{event.stream}/".encode(), None)
            else:
                self._latest[key] = body
        self._send(key, body)

    def take_subscriptions(self) -> None:
        self.doorman.attend()
        for _ in range(MOST_MESSAGES):
            if not self._socket.poll(0):
                break
            message = self._socket.recv(copy=False)
            if self.doorman.admits(message) and message.bytes.startswith(b"\x01"):
                self.has_subscriber = True
                self._wanted.add(message.bytes[1:])

    def replay(self) -> bool:
        """Send what new subscribers are owed. Returns whether some of it has to wait."""
        if self._wanted and time.monotonic() > self._replayed_at + _REPLAY_SECONDS:
            lengths = set(map(len, self._wanted))
            for topic, body in self._latest.items():
                if any(topic[:length] in self._wanted for length in lengths if length <= len(topic)):
                    self._send(topic, body)
            self._wanted.clear()
            self._replayed_at = time.monotonic()
        return bool(self._wanted)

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
        self.doorman.addresses.add(path if path != endpoint else bound.rpartition(":")[2])
