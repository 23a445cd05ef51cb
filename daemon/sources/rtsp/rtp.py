"""RTP packets to samples (RFC 3550)."""

import struct
from collections.abc import Iterator

import av

from ....audio.decode import frame_samples
from ....audio.downmix import Channels
from ....common.units import HOP_SECONDS
from ...inlet import Inlet
from .connection import PATIENCE_SECONDS
from .payloads import Format, PayloadDecoder

_HEADER = struct.Struct(">BBHI4x")
_BYE = 203


class Receiver:
    """Tells the inlet of lost and damaged packets. TCP keeps their order, but a camera or relay may skip some."""

    def __init__(self, formats: dict[int, Format], inlet: Inlet) -> None:
        self.failing = False
        self._formats = formats
        self._inlet = inlet
        self._decoder: PayloadDecoder | None = None
        self._sequence = self._timestamp = 0

    def decode(self, packet: bytes) -> list[tuple[Channels, int]]:
        """Blocks of samples, each with its sample rate."""
        try:
            blocks = [(frame_samples(frame), frame.sample_rate) for frame in self._frames(packet)]
        except (av.FFmpegError, ValueError, struct.error):
            self._inlet.errors += 1
            self.failing = True
            return []
        self.failing &= not blocks
        return blocks

    def _frames(self, packet: bytes) -> Iterator[av.AudioFrame]:
        flags, kind, sequence, timestamp = _HEADER.unpack_from(packet)
        if flags >> 6 != 2:
            raise ValueError("not RTP")
        # A step backwards is no loss: some cameras never count, and a relay's count restarts with its source.
        if self._decoder and 1 < (step := (sequence - self._sequence) % 2**16) < 2**15:
            self._inlet.errors += 1
            self._decoder.drop_fragments()
            elapsed = (timestamp - self._timestamp) % 2**32 / self._decoder.format.clock_rate
            # A real loss of PATIENCE_SECONDS would have ended the connection, so that is a jump of the sender's clock.
            if elapsed > HOP_SECONDS:
                self._inlet.mark_gap(missing=elapsed * (step - 1) / step if elapsed < PATIENCE_SECONDS else 0)
        self._sequence, self._timestamp = sequence, timestamp
        if format := self._formats.get(kind & 0x7F):  # others are comfort noise or key presses
            if not self._decoder or self._decoder.format is not format:
                self._decoder = PayloadDecoder(format)
            yield from self._decoder.decode(_payload(packet), marker=kind >= 0x80)


def has_bye(rtcp: bytes) -> bool:
    start = 0
    while start + 4 <= len(rtcp):
        if rtcp[start + 1] == _BYE:
            return True
        start += 4 + 4 * int.from_bytes(rtcp[start + 2 : start + 4])
    return False


def _payload(packet: bytes) -> bytes:
    has_padding, has_extension, contributors = packet[0] & 0x20, packet[0] & 0x10, packet[0] & 0x0F
    start = _HEADER.size + 4 * contributors
    if has_extension:
        start += 4 + 4 * int.from_bytes(packet[start + 2 : start + 4])
    return packet[start : -packet[-1] if has_padding else None]
