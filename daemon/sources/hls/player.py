"""Playing segments, each by itself, so that a bad one costs only its own audio."""

import math
import time

from ....audio.container import NotAudioError
from ....audio.segments import SegmentDecoder
from ...inlet import Inlet
from ...settings import SourceSettings
from ..playback import Playback
from ..retry import SourceError
from .download import Downloader
from .playlists import Segment
from .schedule import Schedule
from .tags import SegmentTitles, split_tags

_MOST_LOST_IN_A_ROW = 3
# A segment can be listed a moment before the server's cache has it.
_RETRY_SECONDS = 0.5
# One live segment's download may take this share of the stall timeout. The rest is for the reloads before and after.
_DOWNLOAD_SHARE = 0.55
# A segment that falls this far short of its stated length was cut off.
_SHORTFALL_SECONDS = 0.5


class HlsPlayer:
    def __init__(self, schedule: Schedule, downloader: Downloader, source: SourceSettings, inlet: Inlet) -> None:
        self._schedule, self._downloader, self._inlet = schedule, downloader, inlet
        self._titles = SegmentTitles(inlet, source.title_encoding)
        self._decoder = SegmentDecoder(channel=source.channel, on_timed_id3=self._titles.take_tag)
        self._playback = Playback(source, inlet, recorded=not schedule.is_live, decoder=self._decoder)
        self._last_number: int | None = None
        self._lost_in_a_row = 0
        self._last_fault = ""

    def play(self) -> None:
        """Until the playlist ends."""
        self._inlet.live = self._schedule.is_live
        has_failed, deadline = False, math.inf
        while segment := self._schedule.upcoming():
            if self._schedule.is_live and not has_failed:
                deadline = time.monotonic() + _DOWNLOAD_SHARE * self._inlet.patience
            try:
                parts = None if segment.gap else self._download(segment, deadline)
            except SourceError as error:
                if error.retry_after > self._inlet.patience:
                    raise
                if not has_failed and time.monotonic() < deadline:
                    has_failed = True
                    self._inlet.sleep(max(_RETRY_SECONDS, error.retry_after))
                    self._downloader.forget()
                    self._schedule.resolve_afresh()
                    continue
                self._schedule.advance()
                self._lose(segment, str(error))
            else:
                self._schedule.advance()
                if parts:
                    self._play_segment(segment, *parts)
                else:
                    self._inlet.mark_gap(missing=segment.seconds)
            has_failed = False
        self._playback.finish()
        self._schedule.rewind_recording()
        if not self._inlet.delivered and self._last_fault:
            self._schedule.give_up_variant()
            raise SourceError(self._last_fault)

    def _download(self, segment: Segment, deadline: float) -> tuple[bytes, bytes]:
        self._inlet.require_open()
        if segment.discontinuity:
            self._downloader.forget()
        return self._downloader.download(segment, self._schedule.playlist.base, deadline=deadline)

    def _play_segment(self, segment: Segment, init: bytes, media: bytes) -> None:
        continues = not segment.discontinuity and self._last_number == segment.number - 1
        tags, media = split_tags(media)
        self._titles.start_segment(segment, tags)
        try:
            self._playback.deliver(self._decoder.decode_segment(init + media, continues=continues))
        except NotAudioError:
            self._downloader.forget()
            self._lose(segment, "the HLS segments hold no audio that genred reads")
            return
        self._last_number, self._lost_in_a_row = segment.number, 0
        if (shortfall := segment.seconds - self._decoder.seconds) > _SHORTFALL_SECONDS:
            self._inlet.mark_gap(missing=shortfall)

    def _lose(self, segment: Segment, fault: str) -> None:
        self._inlet.errors += 1
        self._inlet.mark_gap(missing=segment.seconds)
        self._lost_in_a_row, self._last_fault = self._lost_in_a_row + 1, fault
        if self._lost_in_a_row >= _MOST_LOST_IN_A_ROW:
            self._schedule.give_up_variant()
            raise SourceError(fault)
