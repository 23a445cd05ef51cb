"""Limits on subscribers' connections and messages. ZeroMQ has none, and no call that disconnects a peer."""

import socket
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import zmq

from .descriptors import most_subscribers

MOST_MESSAGES = 4096
LARGEST_MESSAGE = 1024
_HANDSHAKE_MS = 5000


class SubscriberLimits:
    """Disconnects a peer that passes a limit. `addresses` are the ports and ipc paths of the publisher."""

    def __init__(self, publisher: "zmq.Socket[bytes]") -> None:
        self.refused = 0
        self.addresses: set[object] = set()
        self._messages: Counter[int] = Counter()
        self._connections: set[int] = set()
        publisher.maxmsgsize = LARGEST_MESSAGE
        publisher.handshake_ivl = _HANDSHAKE_MS
        publisher.tcp_keepalive, publisher.tcp_keepalive_idle = 1, 60
        self.monitor = publisher.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)

    def count_connections(self) -> None:
        while self.monitor.poll(0):
            # pyzmq's own parser imports asyncio, which would slow the start.
            event, descriptor = struct.unpack("=hi", self.monitor.recv_multipart()[0])
            self._messages.pop(descriptor, None)
            if event == zmq.EVENT_DISCONNECTED:
                self._connections.discard(descriptor)
            elif len(self._connections) < most_subscribers():
                self._connections.add(descriptor)
            else:
                self._disconnect(descriptor)

    def admits(self, message: zmq.Frame) -> bool:
        """Count a message against its connection."""
        try:
            descriptor = int(message.get(zmq.SRCFD))
        except zmq.ZMQError:  # ZeroMQ's own, for a peer that left
            return False
        self._messages[descriptor] += 1
        if self._messages[descriptor] == MOST_MESSAGES + 1:
            self._disconnect(descriptor)
        return self._messages[descriptor] <= MOST_MESSAGES

    def _disconnect(self, descriptor: int) -> None:
        self.refused += 1
        with suppress(OSError), _borrowed(descriptor) as peer:
            # The peer may have left, and a station's connection have taken its descriptor.
            name = peer.getsockname()
            if (name if isinstance(name, str) else str(name[1])) in self.addresses:
                peer.shutdown(socket.SHUT_RDWR)


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    """A duplicate of one of ZeroMQ's descriptors, which stays valid even if ZeroMQ closes the original."""
    original = socket.socket(fileno=descriptor)
    try:
        try:
            copy = socket.fromfd(descriptor, original.family, original.type)
        except OSError:  # no descriptor is free, which makes the disconnection more urgent
            yield original
        else:
            with copy:
                yield copy
    finally:
        original.detach()
