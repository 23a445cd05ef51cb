"""M3U, PLS and HLS playlists."""

import re
from dataclasses import dataclass, field

from ...audio.container import Readable
from .retry import SourceError

MAX_BYTES = 4 << 20
MOST_ENTRIES = 20
LONGEST_SEGMENT_SECONDS = 60
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_PLS_ENTRY = re.compile(r"file(\d{1,6})\s*=\s*(\S.*)", re.IGNORECASE)
_ATTRIBUTE = re.compile(r'(?:^|,)\s*([A-Z0-9-]+)=("[^"]*"|[^,]*)')
_CHUNK = 32_768
_ENOUGH_BANDWIDTH = 64_000


def read_start(source: Readable) -> tuple[bytes, bool]:
    """Read for as long as it may be a playlist; return what was read, and whether it is text.

    Neither type nor extension can be trusted, nor the first bytes alone: silent MP3 frames are mostly letters.
    """
    data = bytearray()
    while len(data) <= MAX_BYTES and (more := source.read(_CHUNK)):
        data += more
        if _BINARY.search(more):
            return bytes(data), False
    return bytes(data), bool(data)


def _lines(data: bytes) -> list[str]:
    if len(data) > MAX_BYTES:
        raise SourceError(f"the playlist is larger than {MAX_BYTES >> 20} MB")
    return [line for line in map(str.strip, data.decode("utf-8-sig", "replace").splitlines()) if line]


def is_hls_media(data: bytes) -> bool:
    return b"#EXT-X-TARGETDURATION" in data


def parse_playlist(data: bytes) -> list[str]:
    """The addresses in an M3U, PLS or HLS master playlist, in the order in which to try them."""
    lines = _lines(data)
    if lines and lines[0].startswith("<"):
        raise SourceError("this is a web page or XML, not audio; use the address of the stream, or of an M3U or PLS")
    if any(line.startswith("#EXT-X-STREAM-INF:") for line in lines):
        entries = _variants(lines)
    elif numbered := [entry for line in lines if (entry := _PLS_ENTRY.fullmatch(line))]:
        entries = [entry[2] for entry in sorted(numbered, key=lambda entry: int(entry[1]))]
    else:
        declared = bool(lines) and lines[0].upper().startswith("#EXTM3U")
        entries = [
            line for line in lines if line[0] != "#" and (declared or re.fullmatch(r"\w+://.+|[^\s{]*[./]\w\S*", line))
        ]
    if not entries:
        raise SourceError("this is text with no stream in it, not audio")
    return list(dict.fromkeys(entries))[:MOST_ENTRIES]


def _attributes(text: str) -> dict[str, str]:
    return {name: value.strip('"') for name, value in _ATTRIBUTE.findall(text)}


def _variants(lines: list[str]) -> list[str]:
    """Audio renditions first; then the cheapest variant that sounds good enough."""
    ranked: list[tuple[tuple[int, int], str]] = []
    bandwidth = 0
    for line in lines:
        tag, _, rest = line.partition(":")
        if tag == "#EXT-X-MEDIA" and (media := _attributes(rest)).get("TYPE") == "AUDIO" and media.get("URI"):
            ranked.append(((0, media.get("DEFAULT") != "YES"), media["URI"]))
        elif tag == "#EXT-X-STREAM-INF":
            stated = _attributes(rest).get("BANDWIDTH", "")[:12]
            bandwidth = int(stated) if stated.isdecimal() else 0
        elif line[0] != "#":
            ranked.append(((1, bandwidth) if bandwidth >= _ENOUGH_BANDWIDTH else (2, -bandwidth), line))
    return [address for _, address in sorted(ranked, key=lambda entry: entry[0])]


@dataclass(frozen=True)
class Part:
    """An address, or the (offset, length) bytes of it."""

    address: str
    span: tuple[int, int] | None = None


@dataclass(frozen=True)
class Segment:
    """`start` is what a decoder needs before the segment. With `discontinuity` it does not continue the last one."""

    number: int
    part: Part
    seconds: float
    start: Part | None
    discontinuity: bool


@dataclass
class MediaPlaylist:
    target_seconds: float = 10.0
    ended: bool = False
    segments: list[Segment] = field(default_factory=list)


def parse_media_playlist(data: bytes) -> MediaPlaylist:
    if not is_hls_media(data):
        raise SourceError("the HLS playlist has turned into something else")
    try:
        return _parse_media(_lines(data))
    except (ValueError, KeyError):
        raise SourceError("the HLS playlist is malformed") from None


def _parse_media(lines: list[str]) -> MediaPlaylist:
    playlist = MediaPlaylist()
    first, seconds, discontinuity, offset = 0, 0.0, False, 0
    start: Part | None = None
    span: tuple[int, int] | None = None
    for line in lines:
        tag, _, rest = line.partition(":")
        if tag == "#EXT-X-TARGETDURATION":
            playlist.target_seconds = max(1, _seconds(rest))
        elif tag == "#EXT-X-MEDIA-SEQUENCE":
            first = int(rest)
        elif tag == "#EXTINF":
            seconds = _seconds(rest.partition(",")[0])
        elif tag == "#EXT-X-DISCONTINUITY":
            discontinuity = True
        elif tag == "#EXT-X-ENDLIST":
            playlist.ended = True
        elif tag == "#EXT-X-BYTERANGE":
            span = _span(rest, offset)
            offset = sum(span)
        elif tag == "#EXT-X-MAP":
            attributes = _attributes(rest)
            start = Part(attributes["URI"], _span(attributes["BYTERANGE"], 0) if "BYTERANGE" in attributes else None)
        elif tag == "#EXT-X-KEY" and _attributes(rest).get("METHOD") != "NONE":
            raise SourceError("the HLS stream is encrypted, which genred does not support")
        elif line[0] != "#":
            playlist.segments.append(
                Segment(first + len(playlist.segments), Part(line, span), seconds, start, discontinuity)
            )
            span, discontinuity = None, False
    return playlist


def _seconds(text: str) -> float:
    seconds = float(text)
    return min(seconds, LONGEST_SEGMENT_SECONDS) if seconds > 0 else 0


def _span(text: str, next_offset: int) -> tuple[int, int]:
    length, _, offset = text.partition("@")
    span = int(offset or next_offset), int(length)
    if span[0] < 0 or span[1] < 1:
        raise ValueError(text)
    return span
