"""An address that may lead to a station, a file, HLS, or a playlist of any of those."""

from collections.abc import Sequence
from contextlib import closing

from ...audio.decode import require_usable
from ...errors import AudioError
from ..inlet import PATIENCE_SECONDS, Inlet
from ..settings import SourceSettings
from .fetch import Body, Fetcher, RemoteFile
from .hls import HlsReader, Progress
from .playback import Playback
from .playlists import MAX_BYTES, SNIFF_BYTES, is_hls_media, is_text, parse_playlist
from .retry import SourceError, keep_trying
from .station import play_station

DEEPEST_NESTING = 4
MOST_FRUITLESS_REQUESTS = 30


class _Tuner:
    def __init__(self, addresses: Sequence[str], source: SourceSettings, inlet: Inlet) -> None:
        self._addresses, self._source, self._inlet = addresses, source, inlet
        self._progress = Progress()
        self._was_station = False
        self._requests_left = 0

    def attempt(self) -> bool:
        """Whether the source has played to its proper end. One that has been a station has none."""
        self._requests_left = MOST_FRUITLESS_REQUESTS
        self._play_each(self._addresses, Fetcher(self._source), base="", depth=0, alternatives=False)
        return not (self._was_station or self._source.endless)

    def _play_each(
        self, addresses: Sequence[str], fetcher: Fetcher, *, base: str, depth: int, alternatives: bool
    ) -> None:
        """Entries in turn, or with `alternatives` until one has played. Raises the last one's fault."""
        for number, address in enumerate(addresses, start=1):
            delivered = self._inlet.delivered
            try:
                self._play(address, fetcher, base, depth)
                if alternatives:
                    return
            except (SourceError, AudioError) as error:
                if number == len(addresses) or not self._requests_left:
                    raise
                if self._inlet.delivered > delivered:
                    self._inlet.report_fault(str(error))
            if self._inlet.delivered > delivered:
                self._requests_left = MOST_FRUITLESS_REQUESTS
                self._inlet.mark_gap()

    def _play(self, address: str, fetcher: Fetcher, base: str, depth: int) -> None:
        self._inlet.require_open()
        if depth > DEEPEST_NESTING or not self._requests_left:
            raise SourceError("refused: the playlists nest without end")
        self._requests_left -= 1
        self._inlet.patience = PATIENCE_SECONDS
        with fetcher.open(address, base=base, headers={"Icy-MetaData": "1"}) as body:
            if not (start := body.peek(SNIFF_BYTES)):
                raise SourceError("the server sent nothing")
            if self._source.pcm or not is_text(start):
                return self._play_audio(body, fetcher)
            text = body.read_all(MAX_BYTES + 1)
        if is_hls_media(text):
            return HlsReader(body.address, text, fetcher, self._progress, self._inlet).play(self._source)
        is_master = b"#EXT-X-STREAM-INF" in text
        return self._play_each(
            parse_playlist(text), fetcher, base=body.address, depth=depth + 1, alternatives=is_master
        )

    def _play_audio(self, body: Body, fetcher: Fetcher) -> None:
        if body.length is None:
            self._was_station = True
            play_station(body, self._source, self._inlet)
            return
        self._inlet.live = False
        playback = Playback(self._source, self._inlet, recorded=True)
        with closing(RemoteFile(body, fetcher)) as file:
            playback.play(file)
        playback.finish()
        require_usable(playback.decoder, self._inlet.delivered)


def play_addresses(addresses: Sequence[str], source: SourceSettings, inlet: Inlet) -> None:
    keep_trying(_Tuner(addresses, source, inlet).attempt, inlet)


def play_url(source: SourceSettings, inlet: Inlet) -> None:
    play_addresses([source.location], source, inlet)
