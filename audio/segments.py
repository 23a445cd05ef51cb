"""Decoding a stream that comes as small files, as HLS does."""

import io
from collections.abc import Callable, Generator, Iterator
from typing import Any

import av

from ..common.units import Array
from .container import NotAudioError, open_container
from .decode import Decoder, audio_stream, packets

# The playlist gives a segment's length, so FFmpeg need not read ahead to estimate it.
_OPTIONS = {"skip_estimate_duration_from_pts": "1", "analyzeduration": "1", "fpsprobesize": "0"}
# An edit list would cut the encoder's delay out of every segment. Other demuxers would warn of the unknown option.
_MP4_OPTIONS = _OPTIONS | {"ignore_editlist": "1"}
_FIRST_MP4_BOXES = (b"ftyp", b"styp", b"moov")


class SegmentDecoder(Decoder):
    """Each segment is demuxed by itself: damage stays inside it, and fMP4's index of fragments cannot grow.

    The codec is kept from one to the next, since its frames overlap. `seconds` is the last segment's length.
    """

    def __init__(self, *, channel: int | None, on_timed_id3: Callable[[bytes], None]) -> None:
        super().__init__(channel=channel)
        self.seconds = 0.0
        self._on_timed_id3 = on_timed_id3
        self._codec: av.AudioCodecContext | None = None
        self._format: object = None

    def decode_segment(self, data: bytes, *, continues: bool) -> Generator[Array, None, None]:
        """Raises NotAudioError if it holds none."""
        if not data:
            raise NotAudioError("the segment is empty")
        frames, self.seconds = self.frames, 0.0
        options = _MP4_OPTIONS if data[4:8] in _FIRST_MP4_BOXES else _OPTIONS
        with open_container(io.BytesIO(data), demuxer=(None, options)) as container:
            stream = audio_stream(container)
            codec = stream.codec_context
            its_format = codec.name, codec.extradata, codec.sample_rate
            if not (continues and self._codec and its_format == self._format):
                self._codec, self._format = codec, its_format
            demuxed = packets(container, stream, *container.streams.data)
            yield from self._decode_packets(self._codec, self._audio_packets(demuxed, stream.index), None)
        if self.frames == frames:
            raise NotAudioError("it holds no audio that can be decoded")
        rest = list(self._flush())
        self._fifo = av.AudioFifo()  # its buffer never shrinks, and would lie idle in each of hundreds of streams
        yield from rest

    def _audio_packets(self, demuxed: Iterator["av.Packet[Any]"], index: int) -> Iterator["av.Packet[Any]"]:
        for packet in demuxed:
            if not packet.size:  # it would tell the codec that the stream has ended
                continue
            if packet.stream_index == index:
                yield packet
            else:
                self._on_timed_id3(bytes(packet))

    def _drain(self) -> Iterator[Array]:
        self.seconds += self._fifo.samples / (self._fifo.sample_rate if self._fifo.samples else 1)
        return super()._drain()
