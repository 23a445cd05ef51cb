"""The requests that start a camera's audio and keep it coming (RFC 2326)."""

import re
import string
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, unquote, urljoin, urlsplit

from ...inlet import Inlet
from ...settings import SourceSettings
from ..connections import MOST_REDIRECTS, REDIRECTS, USER_AGENT
from ..retry import SourceError
from .connection import Connection, Origin, Response
from .login import Login
from .rtp import has_bye
from .sdp import Track, audio_track

_PORTS = {"rtsp": 554, "rtsps": 322}
_DEFAULT_TIMEOUT = 60
_REFUSALS = {
    401: "the server refuses the username or password",
    403: "the server forbids access",
    404: "the server has no stream at this path",
    453: "the server has no bandwidth left for another viewer",
    454: "the server has forgotten the session",
    461: "the server will not send RTP over TCP",
    503: "the server is unavailable, or has too many viewers",
}


class Session:
    """The password and the source's headers go only to the scheme, host and port that they were given for."""

    def __init__(self, source: SourceSettings, inlet: Inlet) -> None:
        self._source = source
        self._connection = Connection(inlet, self._tear_down)
        self._id = ""
        self._sequence = 0

    def describe(self) -> Track:
        location, secure = self._source.location, False
        for _ in range(MOST_REDIRECTS + 1):
            origin, self._url = _split(location)
            if secure and not origin.secure:
                raise SourceError("the server redirects from rtsps to rtsp, which is not encrypted")
            secure, self._origin = origin.secure, origin
            self._login, self._headers = self._credentials(origin, location)
            self._connection.open(origin, self._source.ca_file)
            response = self._request("OPTIONS", self._url)
            self._keep_alive = "GET_PARAMETER" if "GET_PARAMETER" in response.headers.get("Public", "") else "OPTIONS"
            # A login that was just refused is not tried again: cameras lock an account after a few failures.
            if response.status not in (*REDIRECTS, 401):
                response = self._request("DESCRIBE", self._url, Accept="application/sdp")
            if response.status not in REDIRECTS:
                _require_success(response)
                base = response.headers["Content-Base"] or response.headers["Content-Location"] or self._url
                return audio_track(response.body.decode(errors="replace"), _resolve(self._url, base))
            location = _resolve(self._url, response.headers.get("Location", ""))
        raise SourceError("the server redirects too often")

    def play(self, track: Track) -> Iterator[bytes]:
        """The track's RTP packets, until the server sends an RTCP BYE."""
        response = self._request("SETUP", track.url, Transport="RTP/AVP/TCP;unicast;interleaved=0-1")
        _require_success(response)
        session = response.headers.get("Session", "")
        self._id, self._url = session.partition(";")[0].strip(), track.session_url
        interval = (_number("timeout", session) or _DEFAULT_TIMEOUT) / 3
        channel = _number("interleaved", response.headers.get("Transport", ""))
        _require_success(self._request("PLAY", self._url, Range="npt=0.000-"))
        keep_alive_at, challenged = time.monotonic() + interval, False
        while True:
            if time.monotonic() >= keep_alive_at:
                self._send(self._keep_alive, self._url)
                keep_alive_at, challenged = time.monotonic() + interval, False
            message = self._connection.receive() if self._connection.poll(keep_alive_at) else None
            if isinstance(message, Response):
                if message.status == 401 and not challenged:  # the nonce has expired
                    self._login.accept(message.headers.get_all("WWW-Authenticate", []))
                    self._send(self._keep_alive, self._url)
                    challenged = True
                elif message.status == 454:
                    _require_success(message)
                elif message.status != 200:
                    self._keep_alive = "OPTIONS"
            elif message and message.channel == channel:
                yield message.data
            elif message and message.channel == channel + 1 and has_bye(message.data):
                return

    def extend_deadline(self) -> None:
        self._connection.extend_deadline()

    def close(self) -> None:
        with self._connection:
            self._tear_down()

    def _tear_down(self) -> None:
        """Cameras allow few sessions, and keep one that was not torn down until its timeout. No answer is awaited."""
        with self._connection.lock, suppress(OSError):
            if self._id:
                self._send("TEARDOWN", self._url)
                self._id = ""

    def _credentials(self, origin: Origin, location: str) -> tuple[Login, dict[str, str]]:
        source = self._source
        is_named = origin == _split(source.location)[0]
        url = urlsplit(source.location if is_named else location)
        if is_named and url.username is None:
            login = Login(source.username, source.password)
        else:
            login = Login(*(unquote(part or "", errors="surrogateescape") for part in (url.username, url.password)))
        headers = [("User-Agent", USER_AGENT), *(source.headers if is_named else ())]
        return login, dict({name.lower(): (name, value) for name, value in headers}.values())

    def _request(self, method: str, url: str, **headers: str) -> Response:
        if (response := self._exchange(method, url, headers)).status != 401:
            return response
        self._login.accept(response.headers.get_all("WWW-Authenticate", []))
        try:
            return self._exchange(method, url, headers)
        except ConnectionError:  # some cameras hang up after a challenge
            self._connection.open(self._origin, self._source.ca_file)
            return self._exchange(method, url, headers)

    def _send(self, method: str, url: str, **headers: str) -> None:
        self._sequence += 1
        url = quote(url, safe=string.punctuation, errors="surrogateescape")
        own = {"CSeq": str(self._sequence)} | ({"Session": self._id} if self._id else {})
        self._connection.send(
            f"{method} {url} RTSP/1.0", own | self._headers | headers | self._login.headers(method, url)
        )

    def _exchange(self, method: str, url: str, headers: dict[str, str]) -> Response:
        self._send(method, url, **headers)
        try:
            while not isinstance(message := self._connection.receive(), Response) or message.status < 200:
                pass
        except TimeoutError:
            raise SourceError("the server does not answer") from None
        return message


def _split(location: str) -> tuple[Origin, str]:
    """A URL's origin, and the URL without its login."""
    try:
        url = urlsplit(location)
        origin = Origin(
            url.scheme == "rtsps", (url.hostname or "").encode("idna").decode(), url.port or _PORTS[url.scheme]
        )
        if origin.host and url.scheme in _PORTS:
            return origin, url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    except (KeyError, ValueError):
        pass
    raise SourceError("the address, or one that the server redirects to, is not a valid rtsp or rtsps URL")


def _resolve(base: str, reference: str) -> str:
    try:
        return reference if "://" in reference else urljoin(base, reference)
    except ValueError:
        raise SourceError("the server names an address that is not valid") from None


def _number(name: str, header: str) -> int:
    found = re.search(rf"(?i); *{name} *= *(\d{{1,9}})", header)
    return int(found[1]) if found else 0


def _require_success(response: Response) -> None:
    """The server's own words are left out, since they may quote the URL."""
    if response.status >= 300:
        raise SourceError(f"{_REFUSALS.get(response.status, 'the server refuses the request')} ({response.status})")
