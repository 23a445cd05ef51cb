"""The one socket that events leave by."""

import errno
import os
from collections import Counter
from collections.abc import Sequence

import zmq

from ..errors import GenredError, UsageError
from ..protocol import Change, Event, Status, encode

LINGER_MS = 500
_QUEUED_A_STREAM = 8
_LEAST_QUEUED = 10_000


class Publisher:
    """Numbers events and sends them, never waiting. A new subscriber gets the latest change and status again."""

    def __init__(
        self, context: "zmq.Context[zmq.Socket[bytes]]", endpoints: Sequence[str], *, daemon: str, streams: int
    ) -> None:
        self.run = os.urandom(8).hex()
        self.has_subscriber = False
        self.endpoints: list[str] = []
        self.socket = context.socket(zmq.XPUB)
        self.socket.xpub_verbose = True
        self.socket.sndhwm = max(_LEAST_QUEUED, _QUEUED_A_STREAM * streams)
        self.socket.linger = LINGER_MS
        self._daemon = daemon
        self._sequence: Counter[str] = Counter()
        self._latest: dict[bytes, bytes] = {}
        for endpoint in endpoints:
            self._bind(endpoint)

    def publish(self, event: Event) -> None:
        topic = event.topic
        self._sequence[topic] += 1
        event.daemon, event.run, event.seq = self._daemon, self.run, self._sequence[topic]
        key, body = encode(event)
        if isinstance(event, Change | Status):
            self._latest.pop(key, None)  # keeps the replay in the order of publication
            self._latest[key] = body
        self._send(key, body)

    def welcome(self) -> None:
        """Answer the subscriptions that are waiting."""
        while self.socket.poll(0):
            message = self.socket.recv()
            if message.startswith(b"\x01"):
                self.has_subscriber = True
                for topic, body in self._latest.items():
                    if topic.startswith(message[1:]):
                        self._send(topic, body)

    def _send(self, topic: bytes, body: bytes) -> None:
        self.socket.send(topic, zmq.SNDMORE)
        self.socket.send(body)

    def _bind(self, endpoint: str) -> None:
        try:
            self.socket.bind(endpoint)
        except zmq.ZMQError as error:
            if error.errno == errno.EADDRINUSE:
                raise GenredError(
                    f"{endpoint} is in use, perhaps by another genred; stop that, or choose another port with --bind"
                ) from None
            raise UsageError(
                f"cannot publish on {endpoint}: {os.strerror(error.errno or 0)}; write it like tcp://127.0.0.1:5577"
            ) from None
        self.endpoints.append(self.socket.getsockopt_string(zmq.LAST_ENDPOINT))
