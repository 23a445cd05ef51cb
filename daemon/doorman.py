"""Who may subscribe, and how much."""

import socket
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import zmq
from zmq.utils import z85

from ..common.keys import ServerKeys
from .descriptors import most_subscribers

MOST_CONNECTIONS = 256
MOST_MESSAGES = 4096
LARGEST_MESSAGE = 1024
_HANDSHAKE_MS = 5000


class Doorman:
    """Checks CURVE keys and cuts off a peer that passes a limit. ZeroMQ has neither limits nor a way to do that."""

    def __init__(self, publisher: "zmq.Socket[bytes]", keys: ServerKeys | None) -> None:
        self.allowed = keys.allowed if keys else frozenset()
        self.refused = 0
        self.addresses: set[object] = set()
        self._messages: Counter[int] = Counter()
        self._connections: set[int] = set()
        publisher.maxmsgsize = LARGEST_MESSAGE
        publisher.handshake_ivl = _HANDSHAKE_MS
        publisher.tcp_keepalive, publisher.tcp_keepalive_idle = 1, 60
        self._monitor = publisher.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._requests = publisher.context.socket(zmq.REP)
        self.sockets = self._monitor, self._requests
        if keys:
            self._requests.bind("inproc://zeromq.zap.01")
            publisher.curve_server, publisher.curve_secretkey, publisher.zap_domain = True, keys.secret, b"genred"

    def attend(self) -> None:
        while self._monitor.poll(0):
            # pyzmq's own parser imports asyncio, which would slow the start.
            event, descriptor = struct.unpack("=hi", self._monitor.recv_multipart()[0])
            self._messages.pop(descriptor, None)
            if event == zmq.EVENT_DISCONNECTED:
                self._connections.discard(descriptor)
            elif len(self._connections) < min(MOST_CONNECTIONS, most_subscribers()):
                self._connections.add(descriptor)
            else:
                self._cut_off(descriptor)
        while self._requests.poll(0):
            version, request, *_, key = self._requests.recv_multipart()
            admitted = len(key) == 32 and z85.encode(key) in self.allowed
            self.refused += not admitted
            self._requests.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])

    def admits(self, message: zmq.Frame) -> bool:
        """Count a message against its connection."""
        try:
            descriptor = int(message.get(zmq.SRCFD))
        except zmq.ZMQError:  # ZeroMQ's own, for a peer that left
            return False
        self._messages[descriptor] += 1
        if self._messages[descriptor] == MOST_MESSAGES + 1:
            self._cut_off(descriptor)
        return self._messages[descriptor] <= MOST_MESSAGES

    def _cut_off(self, descriptor: int) -> None:
        self.refused += 1
        with suppress(OSError), _borrowed(descriptor) as peer:
            # The peer may have left, and its number have gone to a station's connection.
            name = peer.getsockname()
            if (name if isinstance(name, str) else str(name[1])) in self.addresses:
                peer.shutdown(socket.SHUT_RDWR)


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    """A copy of one of ZeroMQ's sockets, which stays the same socket whatever becomes of the number."""
    original = socket.socket(fileno=descriptor)
    try:
        try:
            copy = socket.fromfd(descriptor, original.family, original.type)
        except OSError:  # a crowd has taken the last descriptor, and must be cut off all the more
            yield original
        else:
            with copy:
                yield copy
    finally:
        original.detach()
