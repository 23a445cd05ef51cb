"""Master and media playlists, reduced to what a listener needs."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import m3u8

from ..playlists import MOST_ENTRIES, playlist_text
from ..retry import SourceError

LONGEST_SEGMENT_SECONDS = 60
# Far more than a live stream may fall behind before it skips to the edge.
_MOST_LIVE_SEGMENTS = 64
_LASTING_TAG = re.compile(r"#EXT-X-(TARGETDURATION|MEDIA-SEQUENCE|KEY|MAP):.*")
_ENOUGH_BANDWIDTH = 64_000
_AUDIO_CODEC = re.compile("mp4a|mp3|ac-3|ec-3|opus|flac|alac|vorbis", re.IGNORECASE)
_NEEDED_TAG = re.compile(
    r"#(EXTINF|EXT-X-(MEDIA|MEDIA-SEQUENCE|STREAM-INF|BYTERANGE|MAP|KEY)):|#EXT-X-(DISCONTINUITY|GAP|ENDLIST)$"
)
# m3u8 refuses a playlist in which one of these is not a plain number, and passes over names that it does not know.
_UNNEEDED_NUMBER = re.compile("(?<=[:,])(?=(?:PROGRAM-ID|FRAME-RATE|AVERAGE-BANDWIDTH)=)")


@dataclass(frozen=True)
class Key:
    address: str
    iv: bytes


@dataclass(frozen=True)
class Resource:
    """An address, or the (offset, length) bytes of it."""

    address: str
    span: tuple[int, int] | None = None


@dataclass(frozen=True)
class Segment:
    """`number` is its media sequence number. `init`, `key`, `discontinuity` and `gap` come from the EXT-X- tags MAP,
    KEY, DISCONTINUITY and GAP.
    """

    number: int
    media: Resource
    seconds: float
    title: str
    init: Resource | None
    key: Key | None
    discontinuity: bool
    gap: bool


@dataclass(frozen=True)
class MediaPlaylist:
    """Its segments' addresses are relative to `base`. Unless it `is_numbered`, their numbers are only positions."""

    base: str
    target_seconds: float
    ended: bool
    is_numbered: bool
    segments: list[Segment]


def is_master(data: bytes) -> bool:
    return b"#EXT-X-STREAM-INF" in data


def parse_master(data: bytes) -> list[str]:
    """The media playlists that hold the programme, in the order in which to try them."""
    with _parsing(playlist_text(data)) as parsed:
        renditions = [media for media in parsed["media"] if media.get("type") == "AUDIO"]
        best: dict[str | None, dict[str, str]] = {}
        for rendition in sorted(renditions, key=_merit, reverse=True):
            best.setdefault(rendition.get("group_id"), rendition)
        addresses = []
        for variant in sorted(parsed["playlists"], key=lambda variant: _rank(variant["stream_info"])):
            # A rendition with no address of its own is inside the variant.
            rendition = best.get(variant["stream_info"].get("audio"), {})
            addresses.append(rendition.get("uri") or variant["uri"])
        addresses += [each["uri"] for each in renditions if each.get("uri") and each.get("default") == "YES"]
    if not addresses:
        raise SourceError("the HLS master playlist lists no stream")
    return list(dict.fromkeys(addresses))[:MOST_ENTRIES]


def _rank(variant: dict[str, Any]) -> tuple[bool, bool, int]:
    """Sorts the lowest bit rate of at least 64 kb/s first, and variants without audio last."""
    is_mute = "codecs" in variant and "audio" not in variant and not _AUDIO_CODEC.search(variant["codecs"])
    bandwidth = variant.get("bandwidth", 0)
    return is_mute, bandwidth < _ENOUGH_BANDWIDTH, abs(bandwidth - _ENOUGH_BANDWIDTH)


def _merit(rendition: dict[str, str]) -> tuple[bool, ...]:
    is_description = "accessibility" in rendition.get("characteristics", "")
    is_default, is_automatic = (rendition.get(name) == "YES" for name in ("default", "autoselect"))
    return is_default, not is_description, "uri" not in rendition, is_automatic


def parse_media(data: bytes, base: str) -> MediaPlaylist:
    if b"#EXT-X-TARGETDURATION" not in data:
        raise SourceError("the HLS playlist has turned into something else")
    text, left_out = playlist_text(data), 0
    # An event's playlist only grows, so there a position is a number.
    is_numbered = "#EXT-X-MEDIA-SEQUENCE" in text or "#EXT-X-PLAYLIST-TYPE:EVENT" in text
    # A byte range may start where the one before it ended.
    if is_numbered and "#EXT-X-ENDLIST" not in text and "#EXT-X-BYTERANGE" not in text:
        text, left_out = _near_live_edge(text)
    with _parsing(text) as parsed:
        segments, offset = [], 0
        entries = (entry for entry in parsed["segments"] if "uri" in entry)
        for number, entry in enumerate(entries, (parsed["media_sequence"] or 0) + left_out):
            span = _span(entry.get("byterange"), offset)
            offset = sum(span or ())
            init = entry.get("init_section")
            segments.append(
                Segment(
                    number=number,
                    media=Resource(entry["uri"], span),
                    seconds=_seconds(entry.get("duration", 0)),
                    title=entry.get("title", ""),
                    init=Resource(init["uri"], _span(init.get("byterange"), 0)) if init else None,
                    key=_key(entry.get("key", {"method": "NONE"}), number),
                    discontinuity=entry["discontinuity"],
                    gap=bool(entry["gap_tag"]),
                )
            )
        # Some servers understate the target, though no segment may be longer.
        longest = max((math.floor(segment.seconds) for segment in segments), default=0)
        target = max(1, longest, _seconds(parsed.get("target", 0)))
        return MediaPlaylist(base, target, parsed["is_endlist"], is_numbered, segments)


def _near_live_edge(text: str) -> tuple[str, int]:
    """A live playlist without its older segments, and how many those are.

    A station that lets listeners rewind lists hours of them, and parsing those at each reload costs more than decoding.
    """
    past, *recent = text.rsplit("\n#EXTINF:", _MOST_LIVE_SEGMENTS)
    if not (left_out := past.count("#EXTINF:")):
        return text, 0
    in_force = {tag[1]: tag[0] for tag in _LASTING_TAG.finditer(past)}
    return "\n#EXTINF:".join(["\n".join(in_force.values()), *recent]), left_out


@contextmanager
def _parsing(text: str) -> Iterator[dict[str, Any]]:
    # m3u8 would also end a line at the other separators of Unicode, which titles can hold.
    text = re.sub("[\v\f\x85\u2028\u2029]", " ", text)
    text = _UNNEEDED_NUMBER.sub("X-", text)
    try:
        yield m3u8.parse(text, custom_tags_parser=_take_tag)
    except (ValueError, LookupError, OverflowError):
        raise SourceError("the HLS playlist is malformed") from None


def _take_tag(line: str, _number: int, parsed: dict[str, Any], _state: object) -> bool:
    """Keeps from m3u8 what it would refuse and players accept: a fractional target, or a fault in a tag not needed."""
    parsed["keys"].clear()  # m3u8 would search all the earlier keys for each new one
    if line.startswith("#EXT-X-TARGETDURATION:"):
        parsed["target"] = float(line.partition(":")[2])
    return not _NEEDED_TAG.match(line)


def _key(key: dict[str, str], number: int) -> Key | None:
    if key["method"] == "NONE":
        return None
    if key["method"] != "AES-128" or key.get("keyformat", "identity") != "identity":
        raise SourceError("the HLS stream is encrypted with SAMPLE-AES or DRM; genred reads only AES-128")
    iv = int(key["iv"], 16) if "iv" in key else number % 2**128  # RFC 8216 5.2
    return Key(key["uri"], iv.to_bytes(16))


def _seconds(stated: float) -> float:
    return min(stated, LONGEST_SEGMENT_SECONDS) if stated > 0 else 0


def _span(text: str | None, next_offset: int) -> tuple[int, int] | None:
    if not text:
        return None
    length, _, offset = text.partition("@")
    span = int(offset or next_offset), int(length)
    if span[0] < 0 or span[1] < 1:
        raise ValueError(text)
    return span
