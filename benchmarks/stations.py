"""A loopback server of Icecast-like and HLS stations. All but those named good misbehave."""

import asyncio
import io
import math
import random
import socket
import struct
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import av
from harness import BYTES_A_SECOND

HLS_KINDS = ("ts", "fmp4", "packed")
KINDS = ("icy", *HLS_KINDS)
_FRAME_SECONDS = 1024 / 48000  # AAC
_LISTED = 3


class Segments(NamedTuple):
    """`of_kind` has the initialisation section and the segments of each kind of HLS. All segments last `seconds`."""

    seconds: float
    of_kind: dict[str, tuple[bytes, list[bytes]]]


def _encode(path, output):
    stream = output.add_stream("aac", rate=48000, layout="stereo", bit_rate=96_000)
    with av.open(str(path)) as source:
        for frame in source.decode(audio=0):
            frame.pts = None
            output.mux(stream.encode(frame))


def hls_segments(mp3_path, folder, frames=96):
    """The audio as segments of this many AAC frames."""
    made, seconds = {}, frames * _FRAME_SECONDS
    for kind, form in (("ts", "mpegts"), ("fmp4", "fmp4")):
        (folder / kind).mkdir()
        # FFmpeg cuts at multiples of this time. The margin adds up, and must stay under a frame to the end.
        options = {"hls_time": f"{seconds - 0.0001:.4f}", "hls_list_size": "0", "hls_segment_type": form}
        options["hls_segment_filename"] = str(folder / kind / "%04d.seg")
        with av.open(str(folder / kind / "list.m3u8"), "w", format="hls", options=options) as output:
            _encode(mp3_path, output)
        init = b"".join(path.read_bytes() for path in (folder / kind).glob("init.mp4"))
        made[kind] = init, [path.read_bytes() for path in sorted((folder / kind).glob("*.seg"))[:-1]]
    with av.open(adts := io.BytesIO(), "w", format="adts") as output:
        _encode(mp3_path, output)
    with av.open(io.BytesIO(adts.getvalue())) as source:
        packets = [bytes(packet) for packet in source.demux()]
    tag = b"ID3\4\0\0\0\0\0\x0fTIT2\0\0\0\5\0\0\3Song"
    starts = range(0, len(packets) - frames, frames)
    made["packed"] = b"", [tag + b"".join(packets[start : start + frames]) for start in starts]
    return Segments(seconds, made)


class Stations:
    """A station is at /KIND/NAME. `sent` has each one's seconds of audio, and `injected` counts the faults.

    An HLS station starts at its first request, and gets no new segments after `off_air_at`.
    """

    def __init__(self, mp3, segments):
        self.sent, self.injected = Counter(), Counter()
        self.is_hanging = False
        self.off_air_at = math.inf
        self._mp3, self._segments = mp3, segments
        self._chance = random.Random(0)
        self._offsets = Counter()
        self._starts, self._paused_until = {}, {}

    async def serve(self, reader, writer):
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while True:
                _, kind, name, *rest = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().split("/")
                await self._hang()
                if kind == "icy":
                    await self._stream(name, writer)
                    break
                body = self._segment(kind, name, rest[0]) if rest else self._playlist(kind, name)
                status = "404 Not Found" if body is None else "200 OK"
                writer.write(
                    f"HTTP/1.1 {status}\r\nContent-Length: {len(body or b'')}\r\n\r\n".encode() + (body or b"")
                )
        writer.transport.abort()

    def seconds_listed(self, name):
        """All the audio that an HLS station has offered, whether or not it was fetched."""
        return (self._first_listed(name) + _LISTED) * self._segments.seconds

    async def _hang(self):
        if self.is_hanging:
            await asyncio.sleep(60)

    def _fault(self, name, faults, chance):
        if "good" in name or self._chance.random() > chance:
            return ""
        self.injected[fault := self._chance.choice(faults)] += 1
        return fault

    async def _stream(self, name, writer):
        writer.write(b"HTTP/1.0 200 OK\r\nicy-name: soak\r\n\r\n")
        due = slow_until = time.monotonic()
        while not writer.is_closing():
            await self._hang()
            fault = self._fault(name, ["reset", "pause", "hold-up", "underrun", "garbage"], 0.003)
            if fault == "reset":
                await asyncio.sleep(0.6)  # a reset would destroy what is still unread, which counts as sent
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return
            if fault == "pause":
                due += self._chance.uniform(2, 20)
            elif fault == "hold-up":  # made up for by a burst
                await asyncio.sleep(self._chance.uniform(2, 7))
            elif fault == "underrun":
                slow_until = due + self._chance.uniform(5, 30)
            elif fault == "garbage":
                writer.write(self._chance.randbytes(self._chance.randint(100, 100_000)))
            await asyncio.sleep(due - time.monotonic())
            if writer.is_closing():
                return
            writer.write(piece := self._mp3[self._offsets[name] : self._offsets[name] + BYTES_A_SECOND // 10])
            self._offsets[name] = (self._offsets[name] + len(piece)) % len(self._mp3)
            self.sent[name] += len(piece) / BYTES_A_SECOND
            due += len(piece) / BYTES_A_SECOND * (5 if due < slow_until else 1)

    def _playlist(self, kind, name):
        now = time.monotonic()
        if now > self._paused_until.get(name, 0) and self._fault(name, ["HLS pause"], 0.02):
            self._starts[name] = self._starts.get(name, now) + (pause := self._chance.uniform(2, 20))
            self._paused_until[name] = now + pause
        if self._fault(name, ["HLS playlist refused"], 0.02):
            return None
        first, seconds = self._first_listed(name), self._segments.seconds
        lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{round(seconds)}", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
        lines += [f'#EXT-X-MAP:URI="{name}/init"'] * (kind == "fmp4")
        lines += [f"#EXTINF:{seconds:.3f},\n{name}/{number}" for number in range(first, first + _LISTED)]
        return "\n".join(lines).encode()

    def _first_listed(self, name):
        now = min(time.monotonic(), self.off_air_at)
        on_air = max(now, self._paused_until.get(name, 0)) - self._starts.setdefault(name, now)
        return int(on_air / self._segments.seconds)

    def _segment(self, kind, name, number):
        init, segments = self._segments.of_kind[kind]
        if number == "init":
            return init
        fault = self._fault(name, ["HLS segment missing", "HLS segment not media"], 0.03)
        if fault:
            return None if "missing" in fault else self._chance.randbytes(20_000)
        self.sent[name] += self._segments.seconds
        return segments[int(number) % len(segments)]
