"""HTTP for audio. Nothing that leaves this module quotes an address, which may hold a password or a token."""

import base64
import http.client
import io
import os
import select
import socket
import ssl
import string
import threading
import time
import urllib.request
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..inlet import PATIENCE_SECONDS
from ..settings import SourceSettings
from .retry import SourceError

MOST_REDIRECTS = 10
# SHOUTcast gives a browser's user agent its status page.
_HEADERS = {"User-Agent": "genred", "Accept": "*/*"}
_ENDLESS_LENGTH = 2**31 - 1
_SPACING_SECONDS = 0.008
_REDIRECTS = (301, 302, 303, 307, 308)
_ADVICE = {401: "check the user name and password", 403: "it refuses this listener", 404: "check the address"}


class _Response(http.client.HTTPResponse):
    is_icy = False

    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.socket = sock

    def _read_status(self) -> Any:
        if self.fp.peek(1)[:1] != b"I":
            return super()._read_status()  # type: ignore[misc]
        _, code, *_ = self.fp.readline(1024).split()  # SHOUTcast's "ICY 200 OK"
        self.is_icy = True
        return "HTTP/1.0", int(code), ""


class _Plain(http.client.HTTPConnection):
    response_class = _Response


class _Secure(http.client.HTTPSConnection):
    response_class = _Response


@lru_cache(maxsize=16)
def _tls(ca_file: str, _modified: float) -> ssl.SSLContext:
    """Shared, since the system's certificates take megabytes."""
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


class _Spacing:
    """Hundreds of connections at once overflow a server's queue, and each one that is dropped waits seconds."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next: dict[str, float] = {}

    def wait(self, server: str) -> None:
        with self._lock:
            now = time.monotonic()
            self._next = {name: at for name, at in self._next.items() if at > now}
            turn = self._next.get(server, now)
            self._next[server] = turn + _SPACING_SECONDS
        time.sleep(turn - now)


_spacing = _Spacing()


class _Handler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, ca_file: str) -> None:
        super().__init__()
        self._ca_file = ca_file

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Plain, request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        context = _tls(self._ca_file, os.path.getmtime(self._ca_file) if self._ca_file else 0)
        return self.do_open(_Secure, request, context=context)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise SourceError(_explain(error.reason if isinstance(error, urllib.error.URLError) else error)) from None


def _explain(error: object) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"the server's certificate is refused ({error.verify_message.rstrip('.')}); a private CA needs --ca-file"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason})"
    if isinstance(error, TimeoutError):
        return "no audio is arriving"
    if isinstance(error, socket.gaierror):
        return "the server's name cannot be resolved"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, http.client.IncompleteRead | http.client.RemoteDisconnected):
        return "the server closed the connection"
    return "the address or the server's answer is not valid HTTP"


class Body(AbstractContextManager["Body"]):
    """A response. `read` gives what has arrived, and raises SourceError. `address` is where redirects led."""

    def __init__(self, response: _Response, address: str) -> None:
        self.address = address
        self.status = response.status
        self.headers = response.headers
        self.is_station = response.is_icy or any(name.lower().startswith(("icy-", "ice-")) for name in self.headers)
        if self.is_station or (response.length or 0) >= _ENDLESS_LENGTH:
            response.length = None  # some state a huge one to please browsers
        self.length = response.length
        self.is_zipped = self.headers.get("Content-Encoding", "").lower() == "gzip"
        self.is_chunked = response.chunked
        self._response = response
        self._peeked = b""

    def unread(self, data: bytes) -> None:
        self._peeked = data

    def _unzipped(self, data: bytes, most: int) -> bytes:
        """Some servers compress playlists unasked."""
        if not self.is_zipped:
            return data
        try:
            return zlib.decompressobj(wbits=31).decompress(data, most)
        except zlib.error:
            raise SourceError("the server's compressed answer is damaged") from None

    def read(self, size: int, /) -> bytes:
        if self._peeked:
            data, self._peeked = self._peeked[:size], self._peeked[size:]
            return data
        try:
            data = self._response.read1(size)
            if not data and self._response.length:
                raise http.client.IncompleteRead(b"")
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise SourceError(_explain(error)) from None
        return data

    def read_all(self, most: int) -> bytes:
        data = bytearray()
        while len(data) < most and (more := self.read(min(most - len(data), 1 << 16))):
            data += more
        return self._unzipped(bytes(data), most)

    def wait(self, count: int = 1, seconds: float = 0) -> bool:
        """Whether `count` bytes, or the end, arrive within `seconds`. It knows only of bytes that are in the kernel."""
        if self._peeked or self._response.isclosed():
            return True
        connection, poller = self._response.socket, select.poll()
        poller.register(connection, select.POLLIN)
        if count == 1:
            return bool(poller.poll(1000 * seconds))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, count)
        try:
            return bool(poller.poll(1000 * seconds))
        finally:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 1)

    def close(self) -> None:
        self._response.close()

    def __exit__(self, *_: object) -> None:
        self.close()


class Fetcher:
    """One source's requests: GET only, http and https only, through the proxy that the environment names.

    A password goes only to the scheme, host and port that it was given for.
    """

    def __init__(self, source: SourceSettings) -> None:
        self._opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler(), urllib.request.HTTPCookieProcessor(), _Handler(source.ca_file)):
            self._opener.add_handler(handler)
        self._logins: dict[tuple[str, str], bytes] = {}
        if source.username and source.kind == "url":
            self._logins[_origin(source.location)] = f"{source.username}:{source.password}".encode()

    def open(self, address: str, *, base: str = "", headers: dict[str, str] | None = None) -> Body:
        with _explained():
            for _ in range(MOST_REDIRECTS + 1):
                base, response = self._request(urljoin(base, address), headers or {})
                if response.status in (200, 206):
                    return Body(response, base)
                response.close()
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    raise SourceError(_refusal(response.status))
                address = quote(response.headers["Location"], string.punctuation, "latin-1")
        raise SourceError(f"more than {MOST_REDIRECTS} redirects")

    def _request(self, address: str, headers: dict[str, str]) -> tuple[str, _Response]:
        url = urlsplit(address)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise SourceError("refused: a playlist or redirect names something other than an http(s) address")
        origin = _origin(address)
        if url.username is not None:
            self._logins[origin] = f"{unquote(url.username)}:{unquote(url.password or '')}".encode()
        if origin in self._logins:
            headers = headers | {"Authorization": f"Basic {base64.b64encode(self._logins[origin]).decode()}"}
        path, query = quote(url.path, string.punctuation), quote(url.query, string.punctuation)
        address = url._replace(netloc=origin[1], path=path, query=query, fragment="").geturl()
        _spacing.wait(origin[1])
        return address, self._opener.open(
            urllib.request.Request(address, headers=_HEADERS | headers), timeout=PATIENCE_SECONDS
        )


def _origin(address: str) -> tuple[str, str]:
    url = urlsplit(address)
    return url.scheme, url.netloc.rpartition("@")[2].lower()


def _refusal(status: int) -> str:
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    return f"the server answered {status} {phrase}".strip() + (f"; {_ADVICE[status]}" if status in _ADVICE else "")


class RemoteFile:
    """A finite response that can seek, and resume after a break, by range requests."""

    def __init__(self, body: Body, fetcher: Fetcher, *, needs_seeking: bool) -> None:
        self._needs_seeking = needs_seeking
        self._body = body
        self._fetcher = fetcher
        self._length = body.length or 0
        self._ranges = body.headers.get("Accept-Ranges") == "bytes"
        self._position = self._body_position = 0

    def seekable(self) -> bool:
        return self._ranges and self._needs_seeking

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._length)[whence]
        return self._position

    def read(self, size: int, /) -> bytes:
        if self._position >= self._length:
            return b""
        if self._position != self._body_position:
            self._reopen()
        try:
            data = self._body.read(size)
        except SourceError:
            if not self._ranges:
                raise
            self._reopen()
            data = self._body.read(size)
        self._position = self._body_position = self._position + len(data)
        return data

    def close(self) -> None:
        self._body.close()

    def _reopen(self) -> None:
        self._body.close()
        self._body = self._fetcher.open(self._body.address, headers={"Range": f"bytes={self._position}-"})
        if self._position and self._body.status != HTTPStatus.PARTIAL_CONTENT:
            raise SourceError("the server does not honour range requests")
