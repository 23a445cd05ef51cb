"""An address that may lead to a station, a file, HLS, or a playlist of any of those."""

import time
from collections.abc import Sequence
from contextlib import closing

from ...audio.decode import require_usable
from ...errors import AudioError, GenredError
from ...units import HOP_SECONDS
from ..inlet import PATIENCE_SECONDS, Inlet
from ..settings import SourceSettings
from .fetch import Body, Fetcher, RemoteFile
from .hls import HlsReader, Progress
from .playback import Playback
from .playlists import MAX_BYTES, is_hls_media, parse_playlist, read_start
from .retry import SourceError, keep_trying
from .station import play_station

DEEPEST_NESTING = 4
MOST_FRUITLESS_REQUESTS = 30
_LONGEST_BURST_SECONDS = 20


class _Tuner:
    def __init__(self, addresses: Sequence[str], source: SourceSettings, inlet: Inlet) -> None:
        self._addresses, self._source, self._inlet = addresses, source, inlet
        self._progress = Progress()
        self._was_station = self._played_a_file = False
        self._requests_left = 0

    def attempt(self) -> bool:
        """Whether the source has played to its proper end. One that has been a station has none."""
        self._requests_left = MOST_FRUITLESS_REQUESTS
        try:
            self._play_each(self._addresses, Fetcher(self._source), base="", depth=0, alternatives=False)
        except (SourceError, AudioError) as error:
            if self._played_a_file and not self._endless:  # trying again would play that file twice
                raise GenredError(str(error)) from None
            raise
        return not self._endless

    @property
    def _endless(self) -> bool:
        return self._was_station or self._source.endless

    def _play_each(
        self, addresses: Sequence[str], fetcher: Fetcher, *, base: str, depth: int, alternatives: bool
    ) -> None:
        """Entries in turn, or with `alternatives` until one has played. Raises the first fault after any audio."""
        fault: GenredError | None = None
        for address in addresses:
            delivered = self._inlet.delivered
            try:
                self._play(address, fetcher, base, depth)
                fault = None
            except (SourceError, AudioError) as error:
                fault = error if self._inlet.delivered > delivered else fault or error
            if self._inlet.delivered > delivered:
                self._requests_left = MOST_FRUITLESS_REQUESTS
                self._inlet.mark_gap()
            if (alternatives and not fault) or not self._requests_left:
                break
        if fault:
            raise fault

    def _play(self, address: str, fetcher: Fetcher, base: str, depth: int) -> None:
        self._inlet.require_open()
        if depth > DEEPEST_NESTING:
            raise SourceError("refused: the playlists nest without end")
        self._requests_left -= 1
        self._inlet.patience = PATIENCE_SECONDS
        with fetcher.open(address, base=base, headers={"Icy-MetaData": "1"}) as body:
            if self._source.pcm:
                return self._play_audio(body, fetcher, b"")
            start, is_text = (body.read_all(MAX_BYTES + 1), True) if body.is_zipped else read_start(body)
            if not start:
                raise SourceError("the server sent nothing")
            if not is_text:
                return self._play_audio(body, fetcher, start)
        if is_hls_media(start):
            return HlsReader(body.address, start, fetcher, self._progress, self._inlet).play(self._source)
        is_master = b"#EXT-X-STREAM-INF" in start
        return self._play_each(
            parse_playlist(start), fetcher, base=body.address, depth=depth + 1, alternatives=is_master
        )

    def _play_audio(self, body: Body, fetcher: Fetcher, start: bytes) -> None:
        body.unread(start)
        delivered, began = self._inlet.delivered, time.monotonic()
        if body.length is None:
            was_station, self._was_station = self._was_station, True
            play_station(body, self._source, self._inlet)
            seconds = (self._inlet.delivered - delivered) * HOP_SECONDS
            # A download of unknown length ends properly, and comes faster than any station's opening burst could.
            if (
                body.is_chunked
                and not body.is_station
                and seconds > _LONGEST_BURST_SECONDS + 2 * (time.monotonic() - began)
            ):
                self._was_station = was_station
            return
        self._inlet.live = False
        playback = Playback(self._source, self._inlet, recorded=True)
        try:
            with closing(RemoteFile(body, fetcher, needs_seeking=start[4:8] == b"ftyp")) as file:
                playback.play(file)
            playback.finish()
        finally:
            self._played_a_file |= self._inlet.delivered > delivered
        require_usable(playback.decoder, self._inlet.delivered)


def play_addresses(addresses: Sequence[str], source: SourceSettings, inlet: Inlet) -> None:
    keep_trying(_Tuner(addresses, source, inlet).attempt, inlet)


def play_url(source: SourceSettings, inlet: Inlet) -> None:
    play_addresses([source.location], source, inlet)
