"""An endless HTTP response: Icecast, SHOUTcast and the like."""

import select
import time

from ...audio.container import Readable
from ...units import HOP_SECONDS
from ..inlet import LONGEST_WAIT_SECONDS, Inlet
from ..settings import SourceSettings
from .fetch import Body
from .icy import IcyReader, parse_interval, tidy_title
from .playback import Playback
from .retry import SourceError

# Less patient than this, and a low bit rate could be cut off while its format is being recognised.
_FRUITLESS_SECONDS = 15.0


class _Watched:
    """Gives up on bytes that bring no audio, and has packets skipped when a backlog grows in the socket."""

    def __init__(self, body: Body, playback: Playback, inlet: Inlet) -> None:
        self._body = body
        self._decoder = playback.decoder
        self._inlet = inlet
        self._poller = select.poll()
        if body.fileno() >= 0:
            self._poller.register(body.fileno(), select.POLLIN)
        self._audio = self._seconds_of_audio()
        self._audio_at = time.monotonic()
        # The time at which the stream would have started, had it come in real time up to when we last caught up.
        self._origin = self._audio_at - self._audio

    def read(self, size: int, /) -> bytes:
        self._inlet.require_open()
        if self._decoder.skipped_seconds:
            self._inlet.mark_gap(dropped=self._decoder.skipped_seconds)
            self._decoder.skipped_seconds = 0.0
        caught_up = not self._poller.poll(0)
        data = self._body.read(size)
        now, audio = time.monotonic(), self._seconds_of_audio()
        if audio > self._audio:
            self._audio, self._audio_at = audio, now
        elif now - self._audio_at > _FRUITLESS_SECONDS and (caught_up or not self._decoder.skipping):
            raise SourceError("data is arriving, but no audio can be decoded from it")
        if caught_up or now - audio < self._origin:
            self._origin = now - audio
        behind = now - audio - self._origin
        self._decoder.skipping = behind > (0 if self._decoder.skipping else LONGEST_WAIT_SECONDS)
        return data

    def _seconds_of_audio(self) -> float:
        return self._inlet.delivered * HOP_SECONDS + self._inlet.dropped


def play_station(body: Body, source: SourceSettings, inlet: Inlet) -> None:
    def set_title(title: str | None) -> None:
        inlet.title = title

    def use_tags(tags: dict[str, str]) -> None:
        if "title" in tags:
            set_title(tidy_title(" - ".join(filter(None, (tags.get("artist"), tags["title"])))))

    inlet.live = True
    playback = Playback(source, inlet, recorded=False)
    playback.decoder.on_tags = use_tags
    readable: Readable = _Watched(body, playback, inlet)
    if interval := parse_interval(body.headers.get("icy-metaint", "0")):
        readable = IcyReader(readable, interval, set_title, source.title_encoding)
    playback.play(readable)
    playback.finish()
