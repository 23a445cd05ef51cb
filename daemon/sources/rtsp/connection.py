"""One RTSP connection: text messages, with RTP and RTCP interleaved between them (RFC 2326, 10.12)."""

import math
import re
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from email.message import Message
from typing import NamedTuple

from ...inlet import Inlet
from ..connections import hang_up, tls_context
from ..retry import SourceError

PATIENCE_SECONDS = 15.0
_CONNECT_SECONDS = 5.0
_LARGEST_MESSAGE = 1 << 16
_START_LINE = re.compile(r"RTSP/\d\.\d +(\d{3})\b.*|[A-Z_]+ \S+ RTSP/\d\.\d")
_NOT_RTSP = "the server does not speak RTSP on this port; check the port, and whether it wants rtsp or rtsps"


class Origin(NamedTuple):
    secure: bool
    host: str
    port: int


class Interleaved(NamedTuple):
    channel: int
    data: bytes


class Response(NamedTuple):
    status: int
    headers: Message
    body: bytes


class Connection(ExitStack):
    """Reads raise TimeoutError at the deadline, however many bytes arrive before it.

    The thread that closes the inlet calls `before_hang_up`, since the process may exit before the source's own thread
    runs again. That may `send`: an open socket never blocks, and `lock` keeps two threads out of its TLS state.
    """

    def __init__(self, inlet: Inlet, before_hang_up: Callable[[], None]) -> None:
        super().__init__()
        self.lock = threading.RLock()
        self._inlet, self._before_hang_up = inlet, before_hang_up
        self._is_open = False
        self._buffer = bytearray()
        self.extend_deadline()

    def extend_deadline(self) -> None:
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    def open(self, origin: Origin, ca_file: str) -> None:
        """Try each of the host's addresses. Each socket can be hung up before it connects, so that a stop is prompt."""
        for family, kind, _, _, address in socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM):
            self.close()
            try:
                self._socket = socket.socket(family, kind)
                if origin.secure:
                    self._socket = tls_context(ca_file).wrap_socket(
                        self._socket, server_hostname=origin.host, do_handshake_on_connect=False
                    )
                self.enter_context(self._socket)
                self.enter_context(self._inlet.interrupted_by(self._interrupt))
                self._socket.settimeout(_CONNECT_SECONDS)
                self._socket.connect(address)
                break
            except OSError as error:
                failure = SourceError("the server does not answer") if isinstance(error, TimeoutError) else error
        else:
            raise failure
        self._buffer.clear()
        self.extend_deadline()
        if isinstance(self._socket, ssl.SSLSocket):
            self._socket.settimeout(self._seconds_left())
            self._socket.do_handshake()
        self._socket.setblocking(False)
        self._is_open = True
        self.callback(self._mark_closed)

    def send(self, start_line: str, headers: dict[str, str]) -> None:
        lines = [start_line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        with self.lock:
            self._socket.sendall("\r\n".join(lines).encode(errors="surrogateescape"))

    def poll(self, until: float) -> bool:
        """Whether anything arrives before that time."""
        try:
            if not self._buffer:
                self._fill(until)
        except TimeoutError:
            if time.monotonic() < until or until >= self._deadline:
                raise
        return bool(self._buffer)

    def receive(self) -> Interleaved | Response | None:
        """None for padding, and for a request from the server, which is answered here."""
        first = self._read(1)
        if first == b"$":
            header = self._read(3)
            return Interleaved(header[0], self._read(int.from_bytes(header[1:])))
        return self._read_message(first) if first.strip(b"\0\r\n") else None

    def _read_message(self, first: bytes) -> Response | None:
        if not first.isupper() or not (start := _START_LINE.fullmatch(first.decode() + self._read_line())):
            raise SourceError(_NOT_RTSP)
        headers, size = Message(), 0
        while line := self._read_line():
            if (size := size + len(line)) > _LARGEST_MESSAGE:
                raise SourceError(_NOT_RTSP)
            name, _, value = line.partition(":")
            headers[name.strip()] = value.strip()
        length = headers.get("Content-Length", "0")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _LARGEST_MESSAGE:
            raise SourceError(_NOT_RTSP)
        body = self._read(int(length))
        if start[1]:
            return Response(int(start[1]), headers, body)
        is_ping = start[0].startswith(("OPTIONS", "GET_PARAMETER"))
        self.send("RTSP/1.0 200 OK" if is_ping else "RTSP/1.0 501 Not Implemented", {"CSeq": headers.get("CSeq", "0")})
        return None

    def _read_line(self) -> str:
        while (end := self._buffer.find(b"\n")) < 0:
            if len(self._buffer) > _LARGEST_MESSAGE:
                raise SourceError(_NOT_RTSP)
            self._fill()
        return self._read(end + 1).decode(errors="replace").strip()

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._fill()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _fill(self, until: float = math.inf) -> None:
        while True:
            seconds = self._seconds_left(until)
            try:
                with self.lock:
                    data = self._socket.recv(1 << 14)
                break
            except (BlockingIOError, ssl.SSLWantReadError):
                poller = select.poll()
                poller.register(self._socket, select.POLLIN)
                poller.poll(1000 * seconds)
        if not data:
            raise ConnectionError
        self._buffer += data

    def _interrupt(self) -> None:
        with self.lock:
            if self._is_open:
                self._before_hang_up()
        hang_up(self._socket)

    def _mark_closed(self) -> None:
        with self.lock:
            self._is_open = False

    def _seconds_left(self, until: float = math.inf) -> float:
        self._inlet.require_open()
        if (seconds := min(until, self._deadline) - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds
