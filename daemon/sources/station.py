"""An endless HTTP response: Icecast, SHOUTcast and the like."""

import time

from ...audio.container import Readable
from ...common.units import HOP_SECONDS
from ..inlet import LONGEST_WAIT_SECONDS, PATIENCE_SECONDS, Inlet
from ..settings import SourceSettings
from .body import Body
from .icy import IcyReader, parse_interval
from .playback import Playback
from .repeats import Repeats
from .retry import SourceError
from .titles import join_title

# Bytes may bring no audio for this long. At a low bit rate, recognising the format takes several seconds.
_UNDECODABLE_SECONDS = 15.0
_MEASURED_SECONDS = 2.0
# Icecast sends 1,400 bytes at a time, so at 128 kb/s the last bytes of a hop may come this late.
_LATE_SECONDS = 0.1
_CHUNK = 32_768
# A burst is audio that follows a quiet connection and takes only a moment to arrive.
_QUIET_SECONDS = 2.0
_LONGEST_FIRST_BURST = 12.0
_LONGEST_BURST = 60.0
_BURST_JITTER_SECONDS = 2.0
_RECONNECT_AFTER_STALL_SECONDS = 4.0
# The first burst may come only when it is full.
FIRST_BYTES_SECONDS = PATIENCE_SECONDS + _RECONNECT_AFTER_STALL_SECONDS
# Icecast sends a fallback file as fast as it is read. So past this head start, reading is held to a pace that
# still lets a backlog drain.
_LONGEST_HEAD_START = 120.0
_FASTEST_PACE = 2.0


class _Bursts:
    """Some servers send many seconds at once, and then nothing until those have played."""

    def __init__(self) -> None:
        self._started_at = time.monotonic()
        self._audio_before = self._quiet_before = 0.0

    def note_read(self, waited: float, audio: float) -> None:
        if waited > _QUIET_SECONDS:
            self._started_at, self._audio_before, self._quiet_before = time.monotonic(), audio, waited

    def limits(self, audio: float) -> tuple[float, float]:
        """How long the server may be quiet before the stream is stalled, and before the connection is given up."""
        is_burst = time.monotonic() < self._started_at + _QUIET_SECONDS
        burst = min(audio - self._audio_before, _LONGEST_BURST) if is_burst else 0
        patience = max(PATIENCE_SECONDS, burst + _BURST_JITTER_SECONDS)
        # Until a server has been seen to wait that long, a large burst is more likely its opening buffer.
        is_usual = burst <= max(_LONGEST_FIRST_BURST, 1.5 * self._quiet_before)
        return patience if is_usual else PATIENCE_SECONDS, patience + _RECONNECT_AFTER_STALL_SECONDS


class _StationReader:
    """Reads a hop's worth at a time, gives up on bytes that bring no audio, and has packets skipped under a backlog."""

    def __init__(self, body: Body, playback: Playback, inlet: Inlet) -> None:
        self._body = body
        self._playback, self._decoder = playback, playback.decoder
        self._inlet = inlet
        self._buffer = b""
        self._bursts = _Bursts()
        self._audio_before = inlet.delivered * HOP_SECONDS + inlet.dropped
        self._audio = self._measured_from = self._seconds_without_audio = 0.0
        self._bytes = self._bytes_a_second = 0.0
        self._opened_at = self._read_at = time.monotonic()
        # The time at which the stream would have started, had it come in real time up to when we last caught up.
        self._origin = self._opened_at

    @property
    def seconds_of_audio(self) -> float:
        return self._inlet.delivered * HOP_SECONDS + self._inlet.dropped - self._audio_before

    def read(self, size: int, /) -> bytes:
        buffer = self._buffer or self._receive()
        self._buffer = buffer[size:]
        return buffer[:size]

    def _receive(self) -> bytes:
        self._inlet.require_open()
        if self._decoder.skipped_seconds:
            self._inlet.mark_gap(dropped=self._decoder.skipped_seconds)
            self._decoder.skipped_seconds = 0.0
        audio, asked_at = self.seconds_of_audio, time.monotonic()
        if (early := (audio - _LONGEST_HEAD_START) / _FASTEST_PACE - (asked_at - self._opened_at)) > 0:
            self._inlet.sleep(early)
        self._inlet.patience, timeout = self._bursts.limits(audio)
        self._body.set_timeout(timeout)
        if (caught_up := not self._body.wait()) and not self._body.is_chunked:
            # Waking for each packet of the network costs more than decoding it.
            seconds = self._decoder.seconds_wanted
            self._body.wait(max(1, int(seconds * self._bytes_a_second)), seconds + _LATE_SECONDS)
        data = b""
        try:
            data = self._body.read_arrived(_CHUNK)
        finally:
            now = time.monotonic()
            if not data and now > asked_at + _QUIET_SECONDS:
                self._playback.abandon()  # its last hop would make a stalled stream look live for a moment
        self._bursts.note_read(now - asked_at, audio)
        self._require_audio(audio, now, caught_up)
        self._bytes += len(data)
        if caught_up or now - audio < self._origin:
            self._origin = now - audio
        behind = now - audio - self._origin
        self._decoder.skipping = behind > (0 if self._decoder.skipping else LONGEST_WAIT_SECONDS)
        return data

    def _require_audio(self, audio: float, now: float, caught_up: bool) -> None:
        # A long wait says nothing of the bytes: the server paused, or this process was suspended.
        self._seconds_without_audio += min(now - self._read_at, _QUIET_SECONDS)
        self._read_at = now
        if audio > self._audio:
            self._audio, self._seconds_without_audio = audio, 0
            if audio > self._measured_from + _MEASURED_SECONDS:
                self._bytes_a_second, self._bytes = self._bytes / (audio - self._measured_from), 0
                self._measured_from = audio
        elif self._seconds_without_audio > _UNDECODABLE_SECONDS and (caught_up or not self._decoder.skipping):
            raise SourceError("data is arriving, but no audio can be decoded from it")


def play_station(body: Body, source: SourceSettings, inlet: Inlet, repeats: Repeats) -> float:
    """Until the response ends. Returns the seconds of audio that it brought."""
    icy_title = None

    def use_icy_title(title: str | None) -> None:
        nonlocal icy_title
        inlet.title = icy_title = title

    def use_tags_of_new_link(tags: dict[str, str]) -> None:
        inlet.title = join_title(tags.get("artist", ""), tags.get("title", "")) or icy_title

    inlet.live = True
    playback = Playback(source, inlet, recorded=False)
    playback.decoder.on_tags, playback.decoder.is_repeat = use_tags_of_new_link, repeats.is_repeat
    repeats.start_connection()
    reader = _StationReader(body, playback, inlet)
    readable: Readable = reader
    if interval := parse_interval(body.headers.get("icy-metaint", "0")):
        readable = IcyReader(reader, interval, use_icy_title, source.title_encoding)
    try:
        playback.play(readable)
        playback.finish()
    except SourceError:
        if reader.seconds_of_audio or not repeats.found:
            raise
    if repeats.found and not reader.seconds_of_audio:
        raise SourceError("the server only repeats audio that it has sent before; its encoder may be frozen")
    return reader.seconds_of_audio
