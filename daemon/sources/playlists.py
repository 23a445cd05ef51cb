"""Playlists of stations: M3U, PLS, XSPF and ASX."""

import html
import re
from typing import NamedTuple

from ...audio.container import Readable
from .retry import SourceError

MAX_BYTES = 4 << 20
MOST_ENTRIES = 20
_CHUNK = 32_768
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_PLS_ENTRY = re.compile(r"(?:file|ref)(\d{1,6})\s*=\s*(\S.*)", re.IGNORECASE)
_ADDRESS = re.compile(r"\w+://.+|(?=[^\s{]*[./]\w)\S+")
_PLAYER_OPTION = re.compile(r"#EXTVLCOPT:\s*http-(referr?er|user-agent)=(.*)", re.IGNORECASE)
# ASX as stations write it is seldom well-formed XML: tags change case, and ampersands stand bare.
_ROOT = re.compile(r"<(?![?!])(?:\w+:)?(\w+)")
_ASX_ENTRY = re.compile(r"""<(?:entry)?ref\s[^<>]*?href\s*=\s*(?:"([^"<]*)"|'([^'<]*)'|([^\s<>]+))""", re.IGNORECASE)
_XSPF_ENTRY = re.compile(r"<(?:\w+:)?location>\s*(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))")
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9A-Fa-f]{1,6});")


class Entry(NamedTuple):
    address: str
    headers: tuple[tuple[str, str], ...] = ()


def read_start(source: Readable) -> tuple[bytes, bool]:
    """Read for as long as it may be a playlist; return what was read, and whether it is text.

    MIME types and extensions are often wrong, and the first bytes are not enough: silent MP3 frames look like text.
    """
    data = bytearray()
    while len(data) <= MAX_BYTES and (more := source.read(_CHUNK)):
        data += more
        if _BINARY.search(more):
            return bytes(data), False
    return bytes(data), bool(data)


def playlist_text(data: bytes) -> str:
    """Bytes that are not UTF-8 survive, so that an address is requested as it is written."""
    if len(data) > MAX_BYTES:
        raise SourceError(f"the playlist is larger than {MAX_BYTES >> 20} MB")
    return data.decode("utf-8-sig", "surrogateescape").strip()


def is_hls(data: bytes) -> bool:
    return b"#EXT-X-TARGETDURATION" in data or b"#EXT-X-STREAM-INF" in data


def parse_playlist(data: bytes) -> list[Entry]:
    """The entries, in the order in which to try them."""
    text = playlist_text(data)
    lines = [line for line in map(str.strip, re.split("[\r\n]", text)) if line]
    if text.startswith("<"):
        entries = [Entry(address) for address in _xml_addresses(_COMMENT.sub("", text)) if address]
    elif numbered := [entry for line in lines if (entry := _PLS_ENTRY.fullmatch(line))]:
        entries = [Entry(entry[2]) for entry in sorted(numbered, key=lambda entry: int(entry[1]))]
    else:
        entries = _m3u_entries(lines)
    if not entries:
        raise SourceError("this is text with no stream in it, not audio")
    return list(dict.fromkeys(entries))[:MOST_ENTRIES]


def _m3u_entries(lines: list[str]) -> list[Entry]:
    declared = bool(lines) and lines[0].upper().startswith("#EXTM3U")
    entries = []
    headers: dict[str, str] = {}
    for line in lines:
        if (option := _PLAYER_OPTION.fullmatch(line)) and option[2].isprintable():
            headers[option[1].lower().replace("referrer", "referer")] = option[2].strip(' "')
        elif line[0] != "#" and (declared or _ADDRESS.fullmatch(line)):
            entries.append(Entry(line, tuple(headers.items())))
            headers = {}
    return entries


def _xml_addresses(text: str) -> list[str]:
    root = found[1].lower() if (found := _ROOT.search(text)) else ""
    if root == "asx":
        return [_unescaped("".join(spellings)) for spellings in _ASX_ENTRY.findall(text)]
    if root == "playlist":
        tracks = text.partition("trackList")[2].rpartition("trackList")[0]
        return [literal.strip() or _unescaped(escaped) for literal, escaped in _XSPF_ENTRY.findall(tracks)]
    if root == "mpd":
        raise SourceError("this is a DASH manifest, which genred does not play; use the station's HLS address (.m3u8)")
    raise SourceError("this is a web page or XML, not audio; use the address of the stream, or of its playlist")


def _unescaped(text: str) -> str:
    """Only XML's own entities: HTML's would turn a query's `&copy=1` into a sign."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
