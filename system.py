"""What a service owes the system that it runs on: notifications, readable logs, and its own limits."""

import logging
import os
import resource
import socket
import sys
import time
from contextlib import suppress

from .text import printable

_WANTED_DESCRIPTORS = 65_536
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
        with suppress(OSError):
            # sys.stderr is looked up each time, because the live table replaces it to print above itself.
            print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)


def start_logging() -> None:
    """One line a message, with the journal's priority instead of a time when that is where standard error leads."""
    status = os.fstat(2)
    journal = os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    logger = logging.getLogger(__name__.partition(".")[0])
    logger.handlers = [_Handler(journal)]
    logger.setLevel(logging.DEBUG if journal else logging.INFO)


def allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _WANTED_DESCRIPTORS)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
