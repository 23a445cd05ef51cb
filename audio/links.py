"""A byte stream as a chain of containers. FFmpeg follows neither a new Ogg stream's settings nor a change of codec."""

import re

from . import id3
from .container import Readable

_PAGE = re.compile(rb"OggS\x00([\x00-\x07])")
_FIRST_PAGE = b"\x02"
_NEW_OGG_LINK = re.compile(b"OggS\x00" + _FIRST_PAGE)
_SERIAL = slice(14, 18)
# Header pages have no position, or position 0.
_AUDIO_PAGE = re.compile(rb"OggS\x00[\x00-\x07](?!\x00{8}|\xff{8}).{8}", re.DOTALL)
_LONGEST_HEADERS = 4 << 20
_CHUNK = 32_768
_LONGEST_PAGE = 65_307
# After this many bytes that do not decode, the codec has probably changed.
_MOST_UNDECODED = 12_000
# A byte that decodes cancels more than one that did not, so that scattered damage never adds up to the limit.
_CREDIT_A_DECODED_BYTE = 1.25


class _OggHeaders:
    """The pages that began an Ogg link. After long damage, a new demuxer needs them to go on with it."""

    def __init__(self) -> None:
        self.pages = bytearray()
        self.resumption: re.Pattern[bytes] | None = None

    def take(self, data: bytes) -> None:
        """The link's bytes in order. Once the headers are whole, `resumption` matches its later pages."""
        if self.resumption or len(self.pages) > _LONGEST_HEADERS:
            return
        self.pages += data
        if audio := _AUDIO_PAGE.search(self.pages, max(0, len(self.pages) - len(data) - _SERIAL.start)):
            serial = re.escape(bytes(self.pages[_SERIAL]))
            self.resumption = re.compile(rb"OggS\x00[\x00\x01\x04\x05].{8}" + serial, re.DOTALL)
            del self.pages[audio.start() :]


class Links:
    """Reads like a file that ends where the current container does. `advance` moves on to the next one.

    The reader adds the size of each packet that it could decode to `decoded_bytes`.
    """

    def __init__(self, source: Readable) -> None:
        self.decoded_bytes = 0
        self._source = source
        self._buffer = b""
        self._exhausted = False
        self._is_ogg = self._past_first_pages = self._link_ended = self._watching = False
        self._undecoded = 0.0
        self._headers = _OggHeaders()

    def advance(self) -> bool:
        """Whether there are more bytes. ID3 tags are passed over."""
        while length := id3.tag_length(self._peek(id3.HEADER_BYTES)):
            while length > len(self._buffer) and not self._exhausted:
                length, self._buffer = length - len(self._buffer), b""
                self._fill()
            self._buffer = self._buffer[length:]
        self._is_ogg = self._buffer.startswith(b"OggS")
        if self._is_ogg:
            if self._headers.resumption and self._headers.resumption.match(self._peek(_SERIAL.stop)):
                self._buffer = bytes(self._headers.pages) + self._buffer
            self._headers = _OggHeaders()
        self._past_first_pages = self._link_ended = self._watching = False
        self._undecoded = self.decoded_bytes = 0
        return bool(self._buffer)

    def watch(self) -> None:
        """From now on, end the link once its bytes have stopped decoding. For formats that are bare frames."""
        self._watching = True

    def read(self, size: int, /) -> bytes:
        if not self._is_ogg:
            self._undecoded = max(0, self._undecoded - _CREDIT_A_DECODED_BYTE * self.decoded_bytes)
        self.decoded_bytes = 0
        if self._link_ended or self._undecoded > _MOST_UNDECODED:
            self._link_ended = True
            return b""
        while not (available := self._available()) and not self._link_ended and self._fill():
            pass
        if self._exhausted:
            available = self._available()
        size = min(size, available)
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        if self._is_ogg:
            self._headers.take(data)
        if self._is_ogg and (flags := _PAGE.findall(data + self._buffer[:5])):
            self._past_first_pages |= any(flag != _FIRST_PAGE for flag in flags)
            self._undecoded = -_LONGEST_PAGE
        elif self._watching or self._is_ogg:
            self._undecoded += size
        return data

    def _peek(self, size: int) -> bytes:
        while len(self._buffer) < size and self._fill():
            pass
        return self._buffer[:size]

    def _fill(self) -> bool:
        data = b"" if self._exhausted else self._source.read(_CHUNK)
        self._buffer += data
        self._exhausted = not data
        return bool(data)

    def _available(self) -> int:
        """How much of the buffer surely belongs to this link."""
        if not self._is_ogg:
            patterns = [_NEW_OGG_LINK, id3.HEADER] if self._watching else []
            if self._headers.resumption:  # these bytes may be damage
                patterns += [_NEW_OGG_LINK, self._headers.resumption]
            starts = [pattern.search(self._buffer) for pattern in patterns]
            end = min((start.start() for start in starts if start), default=None)
            self._link_ended = end == 0
            return len(self._buffer) if end is None else end
        past_first_pages = self._past_first_pages
        for page in _PAGE.finditer(self._buffer):
            if page[1] != _FIRST_PAGE:
                past_first_pages = True
            elif past_first_pages:
                self._link_ended = not page.start()
                return page.start()
        cut_short = (count for count in range(5, 0, -1) if self._buffer.endswith(b"OggS\x00"[:count]))
        return len(self._buffer) - (0 if self._exhausted else next(cut_short, 0))
