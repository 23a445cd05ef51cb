"""Encoded audio to hops."""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Stream

from ..common.units import HOP, HOP_SECONDS, RATE, Array
from ..errors import AudioError
from .container import NotAudioError, Readable, is_seekable, open_container, open_file, tags_of
from .downmix import Channels
from .hops import HopCutter
from .id3 import AfterTags
from .links import Links
from .pcm import PcmFormat

FILE_HOPS = 64
# Larger blocks of samples at the source's rate fall out of the processor's cache.
_HOPS_A_DRAIN = 4
SHORTEST_HOPS = 2
_MOST_INVALID = 0.01
# A few scrambled packets decode by chance.
_MOST_BAD_PACKETS_A_FRAME = 10
_MOST_FAILED_READS = 100
_MOST_FAILED_STARTS = 4
_BARE_FRAMES = ("mp3", "aac")


class Decoder:
    """Decodes one stream, whose rate, channels and codec may change at any frame.

    It yields (hops, HOP) arrays of about `hops_at_once` hops, each within a packet or two of its last sample.
    While `skipping` is set, packets are not decoded, and their length is added to `skipped_seconds`.
    Packets for which `is_repeat` holds are left out.
    """

    def __init__(
        self, *, hops_at_once: int = FILE_HOPS, channel: int | None = None, pcm: PcmFormat | None = None
    ) -> None:
        self.cutter = HopCutter()
        self.frames = 0
        self.bad_packets = 0
        self.skipping = False
        self.skipped_seconds = 0.0
        self.on_tags: Callable[[dict[str, str]], None] = lambda tags: None
        self.is_repeat: Callable[[av.Packet[Any]], bool] | None = None
        self._hops_at_once = hops_at_once
        self._channel = channel
        self._demuxer = pcm.demuxer if pcm else None
        self._fifo = av.AudioFifo()
        self._held = self._wanted = 0
        self._rate = RATE
        self._ready: list[Array] = []

    def decode(self, source: Readable) -> Generator[Array, None, None]:
        """All of `source`. Raises AudioError if it is not audio."""
        if is_seekable(source):
            source = AfterTags(cast(BinaryIO, source))
            if not _starts_as_ogg(source):
                with open_container(source, demuxer=self._demuxer) as container:
                    yield from self._decode_container(container, None)
                return
        links, failed_starts = Links(source), 0
        while links.advance():
            try:
                with open_container(links, demuxer=self._demuxer) as container:
                    if container.format.name in _BARE_FRAMES:
                        links.watch()
                    self.on_tags(tags_of(container))
                    yield from self._decode_container(container, links)
                    if not self.frames and "mp4" in container.format.name:
                        raise AudioError(
                            "this MP4 has its index at its end, so it cannot be streamed; save it as a file"
                        )
            except NotAudioError:
                self.bad_packets += 1
                failed_starts += 1
                if not self.frames and (failed_starts == _MOST_FAILED_STARTS or not links.advance()):
                    raise

    def finish(self) -> Generator[Array, None, None]:
        yield from self._drain()
        self._ready.append(self.cutter.finish())
        yield from self._flush()

    @property
    def seconds_wanted(self) -> float:
        """Nothing will be yielded until this much more audio has been read."""
        return max(0, self._wanted - self._held) / self._rate

    def _decode_container(self, container: InputContainer, links: Links | None) -> Iterator[Array]:
        stream = audio_stream(container)
        return self._decode_packets(stream.codec_context, packets(container, stream), links)

    def _decode_packets(
        self, codec: av.AudioCodecContext, demuxed: Iterator["av.Packet[Any]"], links: Links | None
    ) -> Iterator[Array]:
        decode, is_repeat = codec.decode, self.is_repeat
        for packet in demuxed:
            if is_repeat and packet.size and is_repeat(packet):
                frames: list[av.AudioFrame] = []
            elif self.skipping:
                self.skipped_seconds += float((packet.duration or 0) * packet.time_base)
                frames = []
            else:
                try:
                    frames = decode(packet)
                except av.FFmpegError:
                    self.bad_packets += 1
                    continue
            if links:
                links.decoded_bytes += packet.size
            for frame in frames:
                self.frames += 1
                frame.pts = None
                try:
                    self._fifo.write(frame)
                except ValueError:  # the format changed
                    yield from self._drain()
                    self._fifo = av.AudioFifo()
                    self._fifo.write(frame)
                self._held += frame.samples
                if self._held >= self._wanted:
                    yield from self._drain()

    def _flush(self) -> Iterator[Array]:
        """Every whole hop so far, however few."""
        yield from self._drain()
        ready, self._ready = self._ready, []
        if any(map(len, ready)):
            yield np.concatenate(ready)

    def _drain(self) -> Iterator[Array]:
        self._held = 0
        frame = self._fifo.read()
        if frame is None:
            return
        self._rate = frame.sample_rate
        if len(hops := self.cutter.feed(pick_channel(frame_samples(frame), self._channel), self._rate)):
            self._ready.append(hops)
        missing = self._hops_at_once - sum(map(len, self._ready))
        self._wanted = self.cutter.samples_wanted(
            min(missing if missing > 0 else self._hops_at_once, _HOPS_A_DRAIN), self._rate
        )
        if missing <= 0:
            ready, self._ready = self._ready, []
            yield ready[0] if len(ready) == 1 else np.concatenate(ready)


def _starts_as_ogg(file: AfterTags) -> bool:
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    return start == b"OggS"


def audio_stream(container: InputContainer) -> av.AudioStream:
    stream = container.streams.best("audio") or container.streams.audio[0]
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.thread_count = 1
    return stream


def packets(container: InputContainer, *streams: Stream) -> Iterator["av.Packet[Any]"]:
    """These streams' packets, past damage and up to a truncated tail."""
    failed_reads = 0
    while failed_reads < _MOST_FAILED_READS:
        try:
            for packet in container.demux(*streams):
                failed_reads = 0
                yield packet
        except av.InvalidDataError:
            failed_reads += 1
        except (av.FFmpegError, IndexError):  # PyAV's IndexError is a stream that appeared after the start
            return
        else:
            return


def playing_seconds(data: bytes) -> float:
    """How long these bytes play, whatever their header says. Raises NotAudioError."""
    with open_container(io.BytesIO(data)) as container:
        demuxed = packets(container, audio_stream(container))
        return sum(float(packet.duration * packet.time_base) for packet in demuxed if packet.duration)


def pick_channel(block: Channels, channel: int | None) -> Channels:
    """One channel of a block, counted from 1; all of them for None."""
    if channel is None:
        return block
    if channel > len(block):
        raise AudioError(f"there is no channel {channel}: the source has {len(block)}")
    return block[channel - 1 : channel]


def frame_samples(frame: av.AudioFrame) -> Channels:
    if frame.format.name == "fltp":  # as every lossy codec gives; `to_ndarray` would copy it
        return [np.frombuffer(cast(bytes, plane), np.float32, frame.samples) for plane in frame.planes]
    if frame.format.name.startswith("s64"):  # PyAV has no array type for it
        frame = av.AudioResampler("flt").resample(frame)[0]
    samples: Array = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T


def file_hops(path: Path) -> Iterator[Array]:
    """A file's audio in (hops, HOP) blocks. Raises AudioError, possibly after the last block, if it is unusable."""
    decoder = Decoder()
    count = 0
    try:
        with open_file(path) as file:
            for blocks in (decoder.decode(file), decoder.finish()):
                for hops in blocks:
                    count += len(hops)
                    yield hops
    except OSError as error:
        raise AudioError(str(error.strerror).lower()) from None
    except (av.FFmpegError, ValueError, RuntimeError) as error:  # one odd file must not end a batch
        raise AudioError(f"it cannot be decoded: {error}") from None
    require_usable(decoder, count)


def require_usable(decoder: Decoder, hops: int) -> None:
    """Refuse a finished file that gave `hops` hops, if that is too few or its samples were not numbers."""
    if not decoder.frames:
        cause = "; it may be copy-protected or damaged" if decoder.bad_packets else ""
        raise AudioError(f"it holds no audio that can be decoded{cause}")
    if decoder.bad_packets > _MOST_BAD_PACKETS_A_FRAME * decoder.frames:
        raise AudioError("almost none of it can be decoded; it is copy-protected or damaged, so use another copy")
    if decoder.cutter.invalid_samples > _MOST_INVALID * decoder.cutter.samples:
        raise AudioError("its samples are not numbers (NaN or infinite); export it again")
    if hops < SHORTEST_HOPS:
        raise AudioError("it is shorter than one second, the least that can be classified")


def load(path: Path) -> Array:
    """A whole file as 16 kHz mono samples, cut to whole hops."""
    return np.concatenate(list(file_hops(path))).ravel()


def load_samples(path: Path, *, most_seconds: float) -> Array:
    """The start of a file however short it is, such as an impulse response, without silence at its end."""
    decoder = Decoder(hops_at_once=1)
    with open_file(path) as file, closing(decoder.decode(file)) as decoded:
        blocks = list(islice(decoded, round(most_seconds / HOP_SECONDS)))
    blocks += [*decoder.finish(), decoder.cutter.feed(np.zeros((1, HOP), np.float32), RATE)]
    return np.trim_zeros(np.concatenate(blocks).ravel(), "b")
