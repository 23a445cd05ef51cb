"""HTTP Live Streaming, live and finite."""

import io
import time
from collections import deque
from contextlib import suppress
from http import HTTPStatus

from ..inlet import PATIENCE_SECONDS, Inlet
from ..settings import SourceSettings
from .fetch import Fetcher
from .playback import Playback
from .playlists import MAX_BYTES, MediaPlaylist, Part, Segment, parse_media_playlist
from .retry import SourceError

LARGEST_SEGMENT = 32 << 20
_SEGMENTS_OF_SLACK = 3
_TRIES_A_SEGMENT = 2


class Progress:
    """The next segment's number. It outlasts a reconnection, so that no segment is played twice."""

    def __init__(self) -> None:
        self.next: int | None = None
        self.failures = 0
        self.recording = ""


class HlsReader:
    """Reads like one file for as long as the segments continue one another."""

    def __init__(self, address: str, playlist: bytes, fetcher: Fetcher, progress: Progress, inlet: Inlet) -> None:
        self._address, self._fetcher, self._progress, self._inlet = address, fetcher, progress, inlet
        self._playlist = parse_media_playlist(playlist)
        self._live = not self._playlist.ended
        self._waiting: deque[Segment] = deque()
        self._last: Segment | None = None
        self._data = io.BytesIO()

    def play(self, source: SourceSettings) -> None:
        """Until the playlist ends."""
        self._inlet.live = self._live
        recording = "" if self._live else self._address.partition("?")[0]
        # A finite playlist's numbers say nothing of another's. A live one that has since ended keeps its own.
        if self._progress.recording and self._progress.recording != recording:
            self._progress.next = None
        if self._progress.next is None:
            self._progress.recording = recording
        self._queue(self._playlist)
        playback = Playback(source, self._inlet, recorded=not self._live)
        while self._upcoming():
            self._last = None
            playback.play(self)
        playback.finish()
        if self._progress.recording:
            self._progress.next = None

    def read(self, size: int, /) -> bytes:
        while not (data := self._data.read(size)):
            segment, last = self._upcoming(), self._last
            if not segment or (last and (segment.discontinuity or not _continues(last, segment))):
                return b""
            self._data = io.BytesIO(self._download(segment, with_start=not last))
            self._last = self._waiting.popleft()
        return data

    def _upcoming(self) -> Segment | None:
        started = time.monotonic()
        while not self._waiting and not self._playlist.ended:
            self._inlet.sleep(self._playlist.target_seconds / 2)
            fault = SourceError("the HLS playlist gets no new segments")
            try:
                with self._fetcher.open(self._address) as body:
                    self._queue(parse_media_playlist(body.read_all(MAX_BYTES + 1)))
            except SourceError as error:  # nothing is missed while the segments are still listed
                fault = error
            if not self._waiting and not self._playlist.ended and time.monotonic() > started + self._inlet.patience:
                self._forget_if_renumbered(margin=0)
                raise fault
        return self._waiting[0] if self._waiting else None

    def _queue(self, playlist: MediaPlaylist) -> None:
        self._playlist = playlist
        self._inlet.patience = max(PATIENCE_SECONDS, _SEGMENTS_OF_SLACK * playlist.target_seconds)
        self._forget_if_renumbered(margin=len(playlist.segments))
        expected = self._progress.next
        new = [segment for segment in playlist.segments if expected is None or segment.number >= expected]
        # Only a first look, or falling well behind, skips to the live edge.
        seconds_new = sum(segment.seconds for segment in new)
        kept = (
            new[-_SEGMENTS_OF_SLACK:]
            if self._live and (expected is None or seconds_new > 2 * self._inlet.patience)
            else new
        )
        if expected is not None and kept and kept[0].number > expected:
            self._inlet.mark_gap(dropped=seconds_new - sum(segment.seconds for segment in kept))
        self._waiting = deque(kept)

    def _forget_if_renumbered(self, *, margin: int) -> None:
        """A server that restarts counts from the beginning. A stale copy in a cache is only a little behind."""
        segments, expected = self._playlist.segments, self._progress.next
        if segments and expected is not None and segments[-1].number + 1 + margin < expected:
            self._progress.next = None
            self._inlet.mark_gap()

    def _download(self, segment: Segment, *, with_start: bool) -> bytes:
        self._inlet.require_open()
        start = self._fetch(segment.start) if segment.start and with_start else b""
        with suppress(SourceError):  # one more try at once costs no gap
            return start + self._fetch_segment(segment)
        try:
            return start + self._fetch_segment(segment)
        except SourceError:
            self._progress.failures += 1
            if self._progress.failures >= _TRIES_A_SEGMENT:
                self._progress.next, self._progress.failures = segment.number + 1, 0
                self._inlet.errors += 1
            raise

    def _fetch_segment(self, segment: Segment) -> bytes:
        data = self._fetch(segment.part)
        self._progress.next, self._progress.failures = segment.number + 1, 0
        return data

    def _fetch(self, part: Part) -> bytes:
        offset, length = part.span or (0, LARGEST_SEGMENT + 1)
        headers = {"Range": f"bytes={offset}-{offset + length - 1}"} if part.span else {}
        with self._fetcher.open(part.address, base=self._address, headers=headers) as body:
            skip = 0 if body.status == HTTPStatus.PARTIAL_CONTENT else offset
            data = body.read_all(min(skip + length, LARGEST_SEGMENT + 1))
        if len(data) > LARGEST_SEGMENT:
            raise SourceError(f"an HLS segment is larger than {LARGEST_SEGMENT >> 20} MB")
        return data[skip:]


def _continues(last: Segment, segment: Segment) -> bool:
    return segment.number == last.number + 1 and segment.start == last.start
