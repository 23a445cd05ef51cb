"""Titles in HLS segments. They are ID3 tags: before packed audio, in a track of MPEG-TS, or in fMP4's emsg boxes."""

import io
import struct
from collections.abc import Iterator

from mutagen import MutagenError
from mutagen.id3 import ID3

from ....audio.id3 import HEADER, HEADER_BYTES, tag_length
from ...inlet import Inlet
from ..titles import decode_title, join_title, plain_title
from .playlists import Segment

_MOST_TAGS = 16


def split_tags(media: bytes) -> tuple[list[bytes], bytes]:
    """A segment's ID3 tags, except for those in MPEG-TS, and the segment without the ones that lead it."""
    tags, start = [], 0
    while length := tag_length(media[start : start + HEADER_BYTES]):
        tags.append(media[start : start + length])
        start += length
    return [*tags, *_event_messages(media)][-_MOST_TAGS:], media[start:]


class SegmentTitles:
    """Sets an inlet's title. An ID3 title holds until the next or a discontinuity; #EXTINF's, for its segment."""

    def __init__(self, inlet: Inlet, encoding: str) -> None:
        self._inlet, self._encoding = inlet, encoding
        self._tagged: str | None = None
        self._listed: str | None = None

    def start_segment(self, segment: Segment, tags: list[bytes]) -> None:
        if segment.discontinuity:
            self._tagged = None
        listed = segment.title.encode(errors="surrogateescape")
        self._listed = decode_title(listed, self._encoding) if listed else None
        self._inlet.title = self._tagged or self._listed
        for tag in tags:
            self.take_tag(tag)

    def take_tag(self, data: bytes) -> None:
        """Most tags hold only a timestamp, and leave the title as it is."""
        if not (header := HEADER.search(data)) or (b"TIT2" not in data and b"TT2" not in data):
            return
        try:
            tag = ID3(io.BytesIO(data[header.start() :]), load_v1=False)  # type: ignore[no-untyped-call]
        except MutagenError:
            return
        artist, title = (", ".join(tag[name].text) if name in tag else "" for name in ("TPE1", "TIT2"))
        self._tagged = join_title(artist, title) if artist else plain_title(title)
        self._inlet.title = self._tagged or self._listed


def _event_messages(media: bytes) -> Iterator[bytes]:
    offset = 0
    while offset + 8 <= len(media):
        size, kind = struct.unpack_from(">I4s", media, offset)
        if size < 8 or not kind.isalpha():
            return
        if kind == b"emsg":
            yield media[offset : offset + size]
        offset += size
