"""What `genred run` does when its standard output is slow, full or closed."""

import logging
import sys
from collections.abc import Callable

from ..common.spool import Spool
from ..daemon.settings import DaemonSettings

log = logging.getLogger(__name__)

_QUEUED_BYTES = 4 << 20
# Room for one stream's last batch of events, which may come after the engines were told to wait.
_BYTES_A_ROUND = 128 << 10
_LAST_SECONDS = 0.5


class Output:
    """Replaces sys.stdout with a spool, so that printing never holds up an event.

    A run of only recordings acts as a Unix filter: it ends when its reader does, and fails if a line is lost.
    Unpaced, it also goes at its reader's pace. Any other run is a daemon, which goes on publishing regardless.
    """

    def __init__(self, settings: DaemonSettings) -> None:
        sources = [stream.source for stream in settings.streams]
        self._is_filter = not settings.config and all(source.kind in ("file", "stdin") for source in sources)
        if self._is_filter:
            from ..daemon.sources.local import is_recording

            self._is_filter = all(map(is_recording, sources))
        self._sets_pace = self._is_filter and not any(source.paced for source in sources)
        capacity = _QUEUED_BYTES + (_BYTES_A_ROUND * len(sources) if self._sets_pace else 0)
        sys.stdout = self._spool = Spool(sys.stdout, "standard output", capacity)
        self._was_faulty = False

    @property
    def ends_the_run(self) -> bool:
        return self._is_filter and self._spool.reader_left

    @property
    def failed(self) -> bool:
        return self._is_filter and bool(self._spool.lost)

    def has_room(self) -> bool:
        return not self._sets_pace or self._spool.backlog < _QUEUED_BYTES // 16

    def warn_of_fault(self) -> None:
        """Once, when it begins."""
        fault = self._spool.fault
        if fault and not self._was_faulty and not self.ends_the_run:
            log.warning("standard output is dropping lines: %s; events are still published", fault)
        self._was_faulty = bool(fault)

    def finish(self, is_stopped: Callable[[], bool]) -> None:
        """A slow reader gets all that is queued, unless a signal says to stop."""
        self._spool.drain(_LAST_SECONDS, hurry=is_stopped)
        if not self.ends_the_run:  # as with any filter, `| head` is no news
            self._spool.report_loss()
