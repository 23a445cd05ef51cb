"""Reading an HTTP response as it arrives."""

import io
import select
import socket
import ssl
import time
from collections import deque
from contextlib import AbstractContextManager, suppress

import urllib3

from .http_faults import FAULTS, fault_of
from .retry import SourceError

_CHUNK = 65_536
_ARRIVALS_KEPT = 64
_ARRIVAL_SECONDS = 0.2


class Body(AbstractContextManager["Body"]):
    """A response. `read` gives what has arrived, and raises SourceError. `address` is where redirects led.

    `received` counts bytes up to `received_at`, and `arrivals` has both as they were at some recent moments.
    """

    def __init__(self, response: urllib3.BaseHTTPResponse, connection: socket.socket, address: str) -> None:
        self.address = address
        self.status = response.status
        self.headers = response.headers
        self.has_icy_headers = any(name.startswith(("icy-", "ice-")) for name in self.headers)
        self.is_chunked = response.chunked
        self.states_its_end = response.chunked or response.length_remaining is not None
        is_compressed = self.headers.get("Content-Encoding", "").lower() in response.CONTENT_DECODERS
        self.length = None if is_compressed else response.length_remaining
        self.offers_ranges = self.length is not None and self.headers.get("Accept-Ranges") == "bytes"
        self.is_complete = False
        self.received, self.received_at = 0, time.monotonic()
        self.arrivals: deque[tuple[int, float]] = deque(maxlen=_ARRIVALS_KEPT)
        self._response = response
        self._connection = connection
        # A chunk's last bytes would seem to be more, and the read would then wait for the next chunk.
        self._has_records = isinstance(connection, ssl.SSLSocket) and not self.is_chunked
        self._held = bytearray()
        self._fault = ""

    @property
    def held(self) -> bytes:
        """What has been read ahead."""
        return bytes(self._held)

    def unread(self, data: bytes) -> None:
        self._held[:0] = data

    def read(self, size: int, /) -> bytes:
        if not self._held:
            return self._receive(size)
        data = bytes(self._held[:size])
        del self._held[:size]
        return data

    def read_arrived(self, most: int) -> bytes:
        """Like `read`, but it goes on while the kernel holds more. TLS gives one small record at a time."""
        data = self.read(most)
        with suppress(SourceError):  # the next read raises it again
            while self._has_records and data and len(data) < most and not self._is_over() and self._poll(0):
                data += self.read(most - len(data))
        return data

    def read_all(self, most: int) -> bytes:
        data = io.BytesIO()
        while data.tell() < most and (more := self.read(min(most - data.tell(), _CHUNK))):
            data.write(more)
        return data.getvalue()

    def read_ahead(self, count: int, seconds: float) -> bool:
        """Whether `count` more bytes, or the end, arrive within `seconds`. They are kept for `read`, as a fault is."""
        wanted, deadline = len(self._held) + count, time.monotonic() + seconds
        with suppress(SourceError):
            while len(self._held) < wanted and not self.is_complete:
                left = deadline - time.monotonic()
                if left < 0 or not (self._has_buffered() or self._poll(left)):
                    return False
                self._held += self._receive(_CHUNK)
        return not self._fault

    def wait(self, count: int = 1, seconds: float = 0) -> bool:
        """Whether `count` bytes, or the end, arrive within `seconds`. It knows only of bytes that are in the kernel."""
        if self._held or self._is_over():
            return True
        if count == 1:
            return self._poll(seconds)
        self._connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, count)
        try:
            return self._poll(seconds)
        finally:
            self._connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1)

    def set_timeout(self, seconds: float) -> None:
        if not self._is_over() and seconds != self._connection.gettimeout():
            self._connection.settimeout(seconds)

    def close(self) -> None:
        """A connection whose response was read to its end stays open for the next request."""
        self._response.close()
        self._response.release_conn()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _receive(self, size: int) -> bytes:
        if self._fault:
            raise SourceError(self._fault)
        try:
            data = self._response.read1(size, decode_content=True)
        except FAULTS as error:
            self._fault = str(fault_of(error))
            raise SourceError(self._fault) from None
        self.is_complete = not data
        if data:
            now = time.monotonic()
            if not self.arrivals or now > self.arrivals[-1][1] + _ARRIVAL_SECONDS:
                self.arrivals.append((self.received, self.received_at))
            self.received, self.received_at = self.received + len(data), now
        return data

    def _is_over(self) -> bool:
        return bool(self._fault) or self._response.closed

    def _poll(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self._connection, select.POLLIN)
        return bool(poller.poll(1000 * seconds))

    def _has_buffered(self) -> bool:
        """Whether Python or TLS holds bytes, which polling cannot see."""
        if self._is_over():
            return True
        timeout = self._connection.gettimeout()
        self._connection.settimeout(0)
        try:
            return bool(self._response._fp.fp.peek(1))  # type: ignore[attr-defined]
        except (BlockingIOError, ssl.SSLWantReadError):
            return False
        except OSError as error:  # a reset is told only once
            self._fault = str(fault_of(error))
            return True
        finally:
            self._connection.settimeout(timeout)
