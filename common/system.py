"""Running as a service: systemd's notifications, a log that never blocks, and a prompt exit."""

import atexit
import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .spool import Spool
from .text import printable

_QUEUED_LOG_BYTES = 1 << 20
_LAST_LOG_SECONDS = 0.5
_JOURNAL_PRIORITIES = {logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6, logging.DEBUG: 7}


class Notifier:
    """systemd's notification protocol. Outside a Type=notify unit it does nothing."""

    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        microseconds = os.environ.get("WATCHDOG_USEC", "")
        watched = microseconds.isdecimal() and os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._interval = int(microseconds) / 2e6 if watched else float("inf")
        self._fed_at = time.monotonic()

    def send(self, *lines: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto("\n".join(map(printable, lines)).encode(), socket.MSG_DONTWAIT, address)

    def feed_watchdog(self, progress_at: float) -> None:
        """Every half of the watchdog's time, but only if there has been progress since the last feeding."""
        now = time.monotonic()
        if progress_at > self._fed_at and now - self._fed_at >= self._interval:
            self._fed_at = now
            self.send("WATCHDOG=1")


class _Handler(logging.Handler):
    def __init__(self, journal: bool) -> None:
        super().__init__()
        self._journal = journal

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"<{_JOURNAL_PRIORITIES.get(record.levelno, 3)}>" if self._journal else time.strftime("%H:%M:%S ")
        # sys.stderr is looked up each time, because the live table replaces it to print above itself.
        sys.stderr.write(f"{prefix}{printable(record.getMessage())}\n")


def start_logging() -> None:
    """One line a message, with the journal's priority instead of a time when that is where standard error leads.

    From here on, nothing that is written to sys.stderr waits or fails, be it a log line, a warning or a note.
    """
    if isinstance(sys.stderr, Spool):
        return
    sys.stderr = Spool(sys.stderr, "the log", _QUEUED_LOG_BYTES)
    atexit.register(flush_log)
    status = os.fstat(2)
    journal = os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    logger = logging.getLogger(__name__.partition(".")[0])
    logger.handlers = [_Handler(journal)]
    logger.setLevel(logging.DEBUG if journal else logging.INFO)


def flush_log(*, hurry: Callable[[], bool] = lambda: True) -> None:
    """Once `hurry` holds, a log that is not being read gets only a moment more."""
    if isinstance(sys.stderr, Spool):
        sys.stderr.drain(_LAST_LOG_SECONDS, hurry=hurry)


def exit_at_once(code: int) -> NoReturn:
    """Sources' threads may be inside FFmpeg, where the interpreter's own shutdown could crash."""
    flush_log()
    os._exit(code)
