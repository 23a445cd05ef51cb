"""Encoded audio to hops."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from ..errors import AudioError
from ..units import HOP, HOP_SECONDS, RATE, Array
from .container import open_container, open_file
from .hops import HopCutter

FILE_HOPS = 32
SHORTEST_HOPS = 2
_MOST_INVALID = 0.01
_MOST_FAILED_READS = 100


def read_packets(container: InputContainer) -> Iterator["av.Packet[Any]"]:
    """The packets of the main audio stream, past damage and up to a truncated tail."""
    stream = container.streams.best("audio") or container.streams.audio[0]
    stream.codec_context.thread_count = 1
    failed_reads = 0
    while failed_reads < _MOST_FAILED_READS:
        try:
            for packet in container.demux(stream):
                failed_reads = 0
                yield packet
        except av.InvalidDataError:
            failed_reads += 1
        except (av.FFmpegError, IndexError):  # PyAV's IndexError is a stream that appeared after the start
            return
        else:
            return


class Decoder:
    """Decodes one stream's packets, whose rate, channels and codec may change at any frame.

    It yields (hops, HOP) arrays of about `hops_at_once` hops, each as soon as the packet that completes it is read.
    """

    def __init__(self, *, hops_at_once: int = FILE_HOPS, channel: int | None = None) -> None:
        self.cutter = HopCutter()
        self.frames = 0
        self.bad_packets = 0
        self._hops_at_once = hops_at_once
        self._channel = channel
        self._fifo = av.AudioFifo()
        self._held = self._wanted = 0

    def decode(self, packets: Iterable["av.Packet[Any]"]) -> Iterator[Array]:
        for packet in packets:
            try:
                frames = packet.decode()
            except av.FFmpegError:
                self.bad_packets += 1
                continue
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

    def finish(self) -> Iterator[Array]:
        yield from self._drain()
        if len(hops := self.cutter.finish()):
            yield hops

    def _drain(self) -> Iterator[Array]:
        self._held = 0
        frame = self._fifo.read()
        if frame is None:
            return
        hops = self.cutter.feed(pick_channel(_samples(frame), self._channel), frame.sample_rate)
        self._wanted = self.cutter.samples_wanted(self._hops_at_once, frame.sample_rate)
        if len(hops):
            yield hops


def pick_channel(block: Array, channel: int | None) -> Array:
    """One channel of a (channels, samples) block, counted from 1; all of them for None."""
    if channel is None:
        return block
    if channel > len(block):
        raise AudioError(f"there is no channel {channel}: the source has {len(block)}")
    return block[channel - 1 : channel]


def _samples(frame: av.AudioFrame) -> Array:
    samples: Array = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T


def file_hops(path: Path) -> Iterator[Array]:
    """A file's audio in (hops, HOP) blocks. Raises AudioError, possibly after the last block, if it is unusable."""
    decoder = Decoder()
    count = 0
    try:
        with open_file(path) as file, open_container(file) as container:
            for blocks in (decoder.decode(read_packets(container)), decoder.finish()):
                for hops in blocks:
                    count += len(hops)
                    yield hops
    except OSError as error:
        raise AudioError(str(error.strerror).lower()) from None
    require_usable(decoder, count)


def require_usable(decoder: Decoder, hops: int) -> None:
    """Refuse a finished file that gave `hops` hops, if that is too few or its samples were not numbers."""
    if not decoder.frames:
        raise AudioError("it holds no audio that can be decoded")
    if decoder.cutter.invalid_samples > _MOST_INVALID * decoder.cutter.samples:
        raise AudioError("its samples are not numbers (NaN or infinite); export it again")
    if hops < SHORTEST_HOPS:
        raise AudioError("it is shorter than one second, the least that can be classified")


def load(path: Path) -> Array:
    """A whole file as 16 kHz mono samples, cut to whole hops."""
    return np.concatenate([np.zeros((0, HOP), np.float32), *file_hops(path)]).ravel()


def load_samples(path: Path, *, most_seconds: float) -> Array:
    """The start of a file however short it is, such as an impulse response, without silence at its end."""
    decoder = Decoder(hops_at_once=1)
    blocks: list[Array] = []
    with open_file(path) as file, open_container(file) as container:
        blocks += islice(decoder.decode(read_packets(container)), round(most_seconds / HOP_SECONDS))
    blocks += [*decoder.finish(), decoder.cutter.feed(np.zeros((1, HOP), np.float32), RATE)]
    return np.trim_zeros(np.concatenate(blocks).ravel(), "b")
