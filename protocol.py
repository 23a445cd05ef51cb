"""Event types and their codec. docs/protocol.md is the specification."""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, TypeAlias, get_args

import msgpack

from .errors import GenredError

VERSION = 1
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5577"
HEARTBEAT_SECONDS = 2.0
MAX_EVENT_BYTES = 1 << 20
QUIETEST_DB = -120
STREAM_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")

State: TypeAlias = Literal["music", "speech", "noise", "silence"]
Health: TypeAlias = Literal["connecting", "live", "stalled", "ended", "failed", "removed"]
FINISHED: tuple[Health, ...] = ("ended", "failed", "removed")
Cut: TypeAlias = Literal["sound", "title", "pause", "talk", "noise", "outage", "end"]


class ProtocolError(GenredError):
    """A message is not a genred event."""


@dataclass(kw_only=True)
class Event:
    """What every event has. The publisher fills in `daemon`, `run` and `seq`."""

    kind: ClassVar[str]
    daemon: str = ""
    run: str = ""
    seq: int = 0
    time: float

    @property
    def topic(self) -> str:
        return f"{self.kind}/"


@dataclass(kw_only=True)
class StreamEvent(Event):
    stream: str
    position: float
    state: State | None = None
    genre: str | None = None

    @property
    def topic(self) -> str:
        return f"{self.kind}/{self.stream}/"


@dataclass(kw_only=True)
class Verdict(StreamEvent):
    """What predictions and changes share."""

    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None
    level_db: float | None = None
    model: str = ""
    title: str | None = None
    track: int | None = None
    gap: float = 0.0


@dataclass(kw_only=True)
class Prediction(Verdict):
    kind = "prediction"


@dataclass(kw_only=True)
class Change(Verdict):
    kind = "change"
    previous: dict[str, str | None] | None = None


@dataclass(kw_only=True)
class Track(StreamEvent):
    """`cut` is one of `Cut`, or a word that a later version adds."""

    kind = "track"
    track: int
    start: float
    end: float
    started: float
    ended: float
    title: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None
    model: str = ""
    cut: str


@dataclass(kw_only=True)
class Status(StreamEvent):
    kind = "status"
    health: Health
    detail: str = ""
    hops: int = 0
    dropped: float = 0.0
    missing: float = 0.0
    reconnects: int = 0
    errors: int = 0
    lag: float = 0.0
    listening: bool = True
    tracks: int = 0
    stopping: bool = False


@dataclass(kw_only=True)
class Heartbeat(Event):
    kind = "heartbeat"
    streams: list[str]


KINDS: dict[str, type[Event]] = {kind.kind: kind for kind in (Prediction, Change, Track, Status, Heartbeat)}


def to_map(event: Event) -> dict[str, Any]:
    return {"v": VERSION, "kind": event.kind, **vars(event)}


def to_json(event: Event) -> str:
    return json.dumps(to_map(event))


def encode(event: Event) -> list[bytes]:
    """The two frames of a message."""
    return [event.topic.encode(), msgpack.packb(to_map(event), unicode_errors="replace")]


def decode(frames: Sequence[bytes]) -> Event | None:
    """The event in a message, or None for a kind that this version does not know."""
    if len(frames) != 2 or len(frames[1]) > MAX_EVENT_BYTES:
        raise ProtocolError(f"an event is two frames of at most {MAX_EVENT_BYTES} bytes")
    try:
        return from_map(msgpack.unpackb(frames[1]))
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise ProtocolError("an event's second frame must be a msgpack map") from error


def from_map(values: object) -> Event | None:
    """Like `decode`, from a parsed map. Unknown fields are dropped; known ones must have the right type."""
    if not isinstance(values, dict) or not isinstance(values.get("kind"), str):
        raise ProtocolError("an event is a map with a kind")
    if values.get("v") != VERSION:
        raise ProtocolError(f"the event is not of protocol version {VERSION}; run the same genred at both ends")
    kind = KINDS.get(values["kind"])
    if kind is None:
        return None
    known = {name: values[name] for name in _FIELDS[kind] if name in values}
    for name, value in known.items():
        if not _VALID[name](value) or (kind is Track and name == "track" and value is None):
            raise ProtocolError(f"the event has a bad {name}")
    try:
        return kind(**known)
    except TypeError as error:
        raise ProtocolError(f"the {kind.kind} event lacks a field") from error


def _text(value: Any) -> bool:
    return type(value) is str


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 63


def _number(value: Any) -> bool:
    return type(value) in (float, int) and -1e11 < value < 1e11 and not math.isnan(value)


def _name(value: Any) -> bool:
    return _text(value) and STREAM_NAME.fullmatch(value) is not None


def _optional(valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or valid(value)


def _map_of(valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: type(value) is dict and all(map(_text, value)) and all(map(valid, value.values()))


_FIELDS = {kind: [spec.name for spec in fields(kind)] for kind in KINDS.values()}
_VALID: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("daemon", "run", "model", "detail", "cut"), _text),
    **dict.fromkeys(("seq", "hops", "reconnects", "errors", "tracks"), _count),
    **dict.fromkeys(
        ("time", "position", "start", "end", "started", "ended", "gap", "dropped", "missing", "lag"), _number
    ),
    **dict.fromkeys(("genre", "title"), _optional(_text)),
    **dict.fromkeys(("confidence", "level_db", "tempo", "energy", "valence"), _optional(_number)),
    **dict.fromkeys(("listening", "stopping"), lambda value: type(value) is bool),
    "stream": _name,
    "track": _optional(_count),
    "streams": lambda value: type(value) is list and all(map(_name, value)),
    "state": _optional(get_args(State).__contains__),
    "health": get_args(Health).__contains__,
    **dict.fromkeys(("scores", "tags"), _map_of(_number)),
    "previous": _optional(_map_of(_optional(_text))),
}
