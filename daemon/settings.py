"""What the daemon is asked to do."""

import os
import re
import socket
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from ..audio.pcm import PcmFormat
from ..common.addresses import is_local_endpoint, is_loopback, split_address
from ..common.keys import ServerKeys
from ..common.units import MOST_CHANNELS
from ..errors import UsageError, require_range
from ..models.catalogue import DEFAULT_MODEL
from ..models.listening import Listening
from ..protocol import DEFAULT_ENDPOINT, STREAM_NAME

MOST_STREAMS = 10_000
_KEEP_MB = 1000.0
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_BARE_URL = re.compile(r"(?!mic:)([^/]*:[^/]*@|[\w-]+(\.[\w-]+)+(:\d+|/.*\?|/[^.]*$)|www\.|https?:)")
# No file is named like this, and an error that quoted it could show a password or a token.
_MISTYPED_URL = re.compile(r"(?is)(?!mic:|/[^/])(\W*[a-z]{3,6}\W?//|\W*(https?|rtsps?)\b[^\w .-]|.*:.*@|.*\?.*=)")
_KINDS: dict[str, Literal["url", "rtsp"]] = {"http": "url", "https": "url", "rtsp": "rtsp", "rtsps": "rtsp"}
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_OWN_HEADERS = ("connection", "content-length", "cseq", "range", "session", "transfer-encoding", "transport")


def _has_folder(path: str) -> bool:
    return os.path.exists(path.partition("/")[0])


@lru_cache
def _require_certificates(path: str, _modified: float) -> None:
    from ..common.tls import verifying_context

    verifying_context(path, only=True)


@dataclass(frozen=True, kw_only=True)
class SourceSettings:
    """Where audio comes from. `location` may hold a secret, so it is never shown; `shown` is.

    An `endless` source is one from a configuration file: its URL is opened again when it ends, and a missing
    file is waited for.
    """

    location: str = field(default="mic", repr=False)
    paced: bool = True
    endless: bool = False
    channel: int | None = None
    pcm: PcmFormat | None = None
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    ca_file: str = ""
    title_encoding: str = ""

    def __post_init__(self) -> None:
        if not self.location or "\0" in self.location:
            raise UsageError("a source is empty; give mic, mic:NAME, a file, a URL or -")
        if self.channel is not None:
            require_range("channel", self.channel, 1, MOST_CHANNELS)
        try:
            b"\xff".decode(self.title_encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise UsageError(f"unknown title_encoding {self.title_encoding!r}; try cp1251 or shift_jis") from None
        if not _SCHEME.match(self.location) and not _has_folder(self.location):
            if _BARE_URL.match(self.location):
                raise UsageError("a source looks like a URL without its scheme; put http:// or https:// before it")
            if _MISTYPED_URL.match(self.location):
                raise UsageError("a source looks like a mistyped URL; begin it with http://, https:// or rtsp://")
        for name, value in self.headers:
            if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
                raise UsageError("a header is one line, written like 'Referer: https://example.org/'")
            if name.lower() in _OWN_HEADERS:
                raise UsageError(f"genred sets the header {name} itself")
        if self.ca_file:
            _require_certificates(self.ca_file, os.path.exists(self.ca_file) and os.path.getmtime(self.ca_file))
        if scheme := _SCHEME.match(self.location):
            if scheme[1].lower() not in _KINDS:
                raise UsageError(
                    f"{scheme[1]}:// sources are not supported; use http(s) or rtsp(s), or pipe audio to -"
                )
            try:
                url = urlsplit(self.location)
                valid = bool(url.hostname) and url.port != 0
            except ValueError:
                valid = False
            if not valid:
                raise UsageError("a URL has no valid host and port; write / ? # in a password as %2F %3F %23")

    @property
    def kind(self) -> Literal["device", "stdin", "url", "rtsp", "file"]:
        if self.location == "mic" or self.location.startswith("mic:"):
            return "device"
        if scheme := _SCHEME.match(self.location):
            return _KINDS[scheme[1].lower()]
        return "stdin" if self.location == "-" else "file"

    @property
    def shown(self) -> str:
        """A URL's path and query can be a token, so only its host is shown."""
        return str(urlsplit(self.location).hostname) if self.kind in _KINDS.values() else self.location

    def require_present(self) -> None:
        if self.kind != "file":
            return
        try:
            is_folder = stat.S_ISDIR(os.stat(self.location).st_mode)
        except OSError as error:
            raise UsageError(
                f"cannot open {self.location}: {error.strerror}; give a file, an http(s):// URL, mic or -"
            ) from None
        if is_folder:
            raise UsageError(f"{self.location} is a folder; name files in it, or use `genred classify`")


@dataclass(frozen=True, kw_only=True)
class StreamSettings:
    name: str = ""
    source: SourceSettings = field(default_factory=SourceSettings)
    model: str = DEFAULT_MODEL
    listening: Listening = field(default_factory=Listening)


@dataclass(frozen=True)
class KeepSettings:
    """Where the daemon of this name saves excerpts, and how much room the recent ones may take."""

    daemon: str
    folder: Path
    megabytes: float

    def require_writable(self) -> None:
        """The folder is made when it is first needed, so this looks at as much of its path as exists."""
        existing = next(path for path in (self.folder, *self.folder.parents) if os.path.lexists(path))
        if not os.path.isdir(existing):
            raise UsageError(f"cannot keep excerpts in {self.folder}: {existing} is not a folder; name one")
        if not os.access(existing, os.W_OK | os.X_OK):
            raise UsageError(
                f"cannot keep excerpts in {self.folder}: {existing} is not writable; "
                "name another folder, such as /var/lib/genred/excerpts under systemd"
            )


@dataclass(frozen=True, kw_only=True)
class DaemonSettings:
    streams: Sequence[StreamSettings]
    name: str = field(default_factory=socket.gethostname)
    bind: Sequence[str] = (DEFAULT_ENDPOINT,)
    keys: ServerKeys | None = None
    insecure: bool = False
    metrics: str = ""
    workers: int | None = None
    keep: Path | None = None
    keep_mb: float = _KEEP_MB
    wait_for_subscriber: bool = False
    config: Path | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= 64 or not self.name.isprintable():
            raise UsageError("the daemon's name must be 1 to 64 printable characters")
        if self.workers is not None:
            require_range("workers", self.workers, 1, 256)
        require_range("keep_mb", self.keep_mb, 1, 10_000_000)
        if not self.bind:
            raise UsageError("bind needs at least one endpoint")
        for endpoint in self.bind:
            if not is_local_endpoint(endpoint) and not (self.keys or self.insecure):
                raise UsageError(
                    f"{endpoint} is open to the network, and events can tell who is home; "
                    "add --key and --allow (see `genred keygen`), or --insecure"
                )
        if self.metrics and not is_loopback(split_address(self.metrics)[0]) and not self.insecure:
            raise UsageError(
                f"metrics on {self.metrics} would show genres to the network; use 127.0.0.1, or --insecure"
            )
        if len(self.streams) > MOST_STREAMS:
            raise UsageError(f"one daemon takes at most {MOST_STREAMS} streams, not {len(self.streams)}")
        seen = set()
        for stream in self.streams:
            if not STREAM_NAME.fullmatch(stream.name):
                raise UsageError(f"the stream name {stream.name[:80]!r} must be 1 to 64 letters, digits, _ or -")
            if stream.name in seen:
                raise UsageError(f"the stream name {stream.name!r} is given twice; choose another for one of them")
            seen.add(stream.name)
        if sum(stream.source.kind == "stdin" for stream in self.streams) > 1:
            raise UsageError("only one stream can read standard input")

    @property
    def keeping(self) -> KeepSettings | None:
        return KeepSettings(self.name, self.keep.absolute(), self.keep_mb) if self.keep else None


def fields_of(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Those of `values` that the dataclass `kind` takes."""
    return {spec.name: values[spec.name] for spec in fields(kind) if spec.name in values}


def stream_settings(values: dict[str, Any]) -> StreamSettings:
    """From the flat names that the command line and the configuration file use."""
    values = values | {"pcm": PcmFormat.parse(values["pcm"]) if "pcm" in values else None}
    source = SourceSettings(**fields_of(SourceSettings, values))
    return StreamSettings(
        **fields_of(StreamSettings, values), source=source, listening=Listening(**fields_of(Listening, values))
    )
