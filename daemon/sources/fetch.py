"""A source's HTTP requests: redirects, passwords, headers and cookies. Nothing that leaves here quotes an address."""

import string
import threading
import time
import urllib.request
from collections.abc import Mapping
from http.cookiejar import CookieJar
from typing import Any, cast
from urllib.parse import quote, unquote, urlsplit

import urllib3
from uritools import urijoin, urisplit

from ..inlet import PATIENCE_SECONDS
from ..settings import SourceSettings
from .body import Body
from .connections import MOST_REDIRECTS, REDIRECTS, USER_AGENT, basic_authorization
from .http_faults import FAULTS, fault_of, refusal_of
from .retry import SourceError
from .transport import Transport

_HEADERS = {"user-agent": USER_AGENT, "accept": "*/*"}
# These are no secret, and a station's other hosts ask for them too.
_HEADERS_FOR_ANY_SERVER = ("user-agent", "referer", "origin", "accept", "accept-language", "icy-metadata")
_SPACING_SECONDS = 0.008
_LARGEST_REDIRECT = 16_384


class _Spacing:
    """Staggers the first requests to a server.

    Hundreds of streams that start at once overflow its listen backlog, and TCP retries only after seconds.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next: dict[str, float] = {}

    def wait(self, server: str) -> None:
        with self._lock:
            now = time.monotonic()
            self._next = {name: at for name, at in self._next.items() if at > now}
            due = self._next.get(server, now)
            self._next[server] = due + _SPACING_SECONDS
        time.sleep(due - now)


_spacing = _Spacing()


class Fetcher:
    """GET only, http and https only. Passwords and private headers go only to the servers that the user `named`.

    `playlist_headers` are the #EXTVLCOPT headers of the playlist entry that is being played.
    """

    def __init__(self, source: SourceSettings, transport: Transport, named: list[str]) -> None:
        self.timeout = PATIENCE_SECONDS
        self.playlist_headers: Mapping[str, str] = {}
        self._transport = transport
        self._cookies = CookieJar()
        self._named = {_origin(address) for address in named}
        self._own_headers = {name.lower(): value for name, value in source.headers}
        self._logins = dict.fromkeys(self._named, (source.username, source.password)) if source.username else {}
        self._is_first = True

    def open(
        self, address: str, *, base: str = "", headers: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> Body:
        timeout = timeout or self.timeout
        try:
            for _ in range(MOST_REDIRECTS + 1):
                body, response = self._request(urijoin(base, address, strict=True), headers or {}, timeout)
                if body.status in (200, 206):
                    return body
                with body:
                    if body.status not in REDIRECTS or "Location" not in body.headers:
                        raise refusal_of(response)
                    if body.length is not None:  # so that the connection can be used again
                        body.read_ahead(_LARGEST_REDIRECT, 0.1)
                base = body.address
                address = body.headers["Location"].encode("latin-1").decode(errors="surrogateescape")
        except FAULTS as error:
            raise fault_of(error) from None
        raise SourceError(f"more than {MOST_REDIRECTS} redirects")

    def _request(self, address: str, extra: Mapping[str, str], timeout: float) -> tuple[Body, urllib3.BaseHTTPResponse]:
        scheme, server = origin = _origin(address)
        if scheme not in ("http", "https") or not server:
            raise SourceError("refused: a playlist or redirect names something other than an http(s) address")
        url = urisplit(address)
        if url.userinfo is not None:
            name, _, password = url.userinfo.partition(":")
            self._logins[origin] = unquote(name), unquote(password)
        target = (url.path or "/") + ("" if url.query is None else f"?{url.query}")
        target = quote(target, string.punctuation, errors="surrogateescape")
        request = urllib.request.Request(f"{scheme}://{server}{target}", headers=self._headers(origin, extra))
        self._cookies.add_cookie_header(request)
        if self._is_first:
            self._is_first = False
            _spacing.wait(server)
        headers = {_usual_spelling(name): value for name, value in request.header_items()}
        response = self._transport.get(scheme, server, target, headers, timeout)
        self._cookies.extract_cookies(cast(Any, response), request)
        assert self._transport.socket
        return Body(response, self._transport.socket, request.full_url), response

    def _headers(self, origin: tuple[str, str], extra: Mapping[str, str]) -> dict[str, str]:
        headers = {**_HEADERS, **self.playlist_headers, **extra}
        if origin in self._logins:
            headers["authorization"] = basic_authorization(*self._logins[origin])
        for name, value in self._own_headers.items():
            if origin in self._named or name in _HEADERS_FOR_ANY_SERVER:
                headers[name] = value
        return {name: value.encode().decode("latin-1") for name, value in headers.items()}


def _usual_spelling(header: str) -> str:
    """Old SHOUTcast servers mind the letter case."""
    return header.title().replace("Icy-Metadata", "Icy-MetaData")


def _origin(address: str) -> tuple[str, str]:
    url = urlsplit(address)
    return url.scheme, url.netloc.rpartition("@")[2].lower()
