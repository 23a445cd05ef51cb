"""Which segment comes next: choosing a variant, reloading its playlist, and finding it again when it moves."""

import time
from collections import deque
from dataclasses import replace

from uritools import urijoin

from ...inlet import PATIENCE_SECONDS, SEGMENTS_FROM_EDGE, Inlet
from ..fetch import Fetcher
from ..playlists import MAX_BYTES
from ..retry import SourceError
from .numbering import is_replaced, numbered_after, without_query
from .playlists import MediaPlaylist, Segment, is_master, parse_master, parse_media
from .progress import Progress

_SEGMENTS_BEFORE_STALL = 3
_SHORTEST_TIMEOUT = 3.0


class Schedule:
    """Starts from `data`, the playlist that `address` gave after redirects to `base`.

    When a reload fails or brings nothing new, `address` is resolved again, which renews an expired token.
    """

    def __init__(
        self, address: str, base: str, data: bytes, fetcher: Fetcher, progress: Progress, inlet: Inlet
    ) -> None:
        self._address = self._media_address = address
        self._fetcher, self._progress, self._inlet = fetcher, progress, inlet
        self._waiting: deque[Segment] = deque()
        self._loaded_at = self._grew_at = self._reload_at = time.monotonic()
        self.playlist = self._choose_variant(base, data)
        self.is_live = not self.playlist.ended
        recording = "" if self.is_live else without_query(address)
        # A position in one finite playlist means nothing in another. One in a live stream holds after it has ended.
        if progress.recording and progress.recording != recording:
            progress.next = None
        if progress.next is None:
            progress.recording = recording
        self._adopt(self._numbered(self.playlist))

    def upcoming(self) -> Segment | None:
        """Waits for it. None is the end of a finite playlist."""
        waiting_since, has_failed = time.monotonic(), False
        while not self._waiting and not self.playlist.ended:
            self._inlet.sleep(self._reload_at - time.monotonic())
            is_stale = time.monotonic() > self._grew_at + 2 * self.playlist.target_seconds
            try:
                self._reload(afresh=has_failed or is_stale)
                has_failed = False
            except SourceError as error:  # nothing is missed while the segments are still listed
                if time.monotonic() + error.retry_after > waiting_since + self._inlet.patience:
                    raise
                pause = self.playlist.target_seconds / 2 if has_failed else 0
                self._reload_at, has_failed = time.monotonic() + max(pause, error.retry_after), True
                continue
            if not self._waiting and not self.playlist.ended and self._loaded_at > waiting_since + self._inlet.patience:
                self._forget_if_renumbered(self.playlist, margin=0)
                self.give_up_variant()
                raise SourceError("the HLS playlist gets no new segments")
        return self._waiting[0] if self._waiting else None

    def advance(self) -> None:
        """The upcoming segment has been played or given up."""
        self._progress.next = self._waiting.popleft().number + 1

    def resolve_afresh(self) -> None:
        """The upcoming segment's address may have expired."""
        self._progress.next = self._waiting[0].number
        self._reload(afresh=True)

    def give_up_variant(self) -> None:
        """The next attempt takes another variant, from its start or its live edge if nothing has been heard yet."""
        self._progress.variant += 1
        if not self._inlet.delivered:
            self._progress.next = None

    def rewind_recording(self) -> None:
        if self._progress.recording:
            self._progress.next = None

    def _reload(self, *, afresh: bool) -> None:
        self._loaded_at = time.monotonic()
        playlist = self._numbered(self._choose_variant(*self._load(self._address if afresh else self._media_address)))
        if is_replaced(self.playlist, playlist):
            self._forget_if_renumbered(playlist, margin=0)
        self._adopt(playlist)

    def _load(self, address: str) -> tuple[str, bytes]:
        with self._fetcher.open(address) as body:
            return body.address, body.read_all(MAX_BYTES + 1)

    def _choose_variant(self, base: str, data: bytes, *, may_nest: bool = True) -> MediaPlaylist:
        if not is_master(data):
            return parse_media(data, base)
        variants = parse_master(data)
        for tries_left in reversed(range(len(variants))):
            address = urijoin(base, variants[self._progress.variant % len(variants)], strict=True)
            try:
                base_of_variant, variant = self._load(address)
                if is_master(variant) and may_nest:  # some advert inserters put a master of their own in front
                    return self._choose_variant(base_of_variant, variant, may_nest=False)
                playlist = parse_media(variant, base_of_variant)
            except SourceError:
                self._inlet.require_open()
                self._progress.variant += 1
                if not tries_left:
                    raise
            else:
                self._media_address = address
                break
        return playlist

    def _numbered(self, playlist: MediaPlaylist) -> MediaPlaylist:
        progress = self._progress
        if playlist.is_numbered or progress.recording or not playlist.segments:
            return playlist
        progress.listed = segments = numbered_after(progress.listed, playlist.segments)
        return replace(playlist, segments=segments)

    def _adopt(self, playlist: MediaPlaylist) -> None:
        self.playlist, inlet, target = playlist, self._inlet, playlist.target_seconds
        inlet.patience = max(PATIENCE_SECONDS, _SEGMENTS_BEFORE_STALL * target)
        if self.is_live:
            inlet.segment_seconds = target
            self._fetcher.timeout = min(max(target, _SHORTEST_TIMEOUT), PATIENCE_SECONDS)
        self._forget_if_renumbered(playlist, margin=len(playlist.segments))
        expected = self._progress.next
        new = [segment for segment in playlist.segments if expected is None or segment.number >= expected]
        # Only a first look, or falling well behind, skips to the live edge.
        if self.is_live and (expected is None or _seconds(new) > 2 * inlet.patience):
            passed, new = new[:-SEGMENTS_FROM_EDGE], new[-SEGMENTS_FROM_EDGE:]
        else:
            passed = []
        if expected is not None and new and new[0].number > expected:
            # What an outage passed by is missing, which the clock will see. Only overload drops audio.
            inlet.mark_gap(dropped=0 if inlet.fault else _seconds(passed))
        self._waiting = deque(new)
        self._grew_at = self._loaded_at if new else self._grew_at
        # RFC 8216 6.3.4. Only a playlist far shorter than the RFC allows is reloaded sooner, as it would lose segments.
        is_long_enough = _seconds(playlist.segments) > 1.5 * target
        self._reload_at = self._loaded_at + (target if new and is_long_enough else target / 2)

    def _forget_if_renumbered(self, playlist: MediaPlaylist, *, margin: int) -> None:
        """Start again if the server has restarted its count. Up to `margin` segments behind is only a stale cache."""
        segments, expected = playlist.segments, self._progress.next
        if segments and expected is not None and segments[-1].number + 1 + margin < expected:
            self._progress.next = None
            self._inlet.mark_gap()


def _seconds(segments: list[Segment]) -> float:
    return sum(segment.seconds for segment in segments)
