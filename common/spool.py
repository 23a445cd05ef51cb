"""Writing to standard output or the log without waiting for it, or failing with it."""

import io
import logging
import os
import select
import threading
from collections import deque
from collections.abc import Callable
from typing import TextIO

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_UNREAD = "it is not being read"


class Spool(io.TextIOBase):
    """Stands in for `stream`, whose descriptor a thread of its own writes to.

    Lines are dropped while `capacity` bytes are waiting, or when the system refuses them. `fault` then says why, until
    the output has caught up and their number is logged. `lost` counts all that were ever dropped.

    It bypasses the stream's buffer, because a thread that is blocked in there holds a lock that Python needs to exit.
    """

    def __init__(self, stream: TextIO, name: str, capacity: int) -> None:
        self.name = name
        self.backlog = self.lost = 0
        self.fault = ""
        self.reader_left = False
        self._stream, self._capacity = stream, capacity
        self._unfinished = ""
        self._reported = 0
        self._waiting: deque[bytes] = deque()
        self._sending = self._rest_of_line = b""
        self._changed = threading.Condition()
        threading.Thread(target=self._work, name="spool", daemon=True).start()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        with self._changed:
            lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
            self._queue(lines + end)
        return len(text)

    def flush(self) -> None:
        """Hands on an unfinished line. It is `drain` that waits."""
        with self._changed:
            text, self._unfinished = self._unfinished, ""
            self._queue(text)

    def drain(self, seconds: float, *, hurry: Callable[[], bool] = lambda: True) -> None:
        """Wait until all is written, but for no more than `seconds` once `hurry` holds. What is left counts as lost."""
        self.flush()
        with self._changed:
            while self.backlog and not hurry():
                self._changed.wait(_POLL_SECONDS)
            if not self._changed.wait_for(lambda: not self.backlog, seconds):
                unsent = b"".join(self._waiting)
                self._waiting.clear()
                self.backlog -= len(unsent)
                self._drop(self._sending + unsent, _UNREAD)
            elif self._rest_of_line:
                self._drop(self._rest_of_line, self.fault)

    def report_loss(self) -> None:
        with self._changed:
            count, fault = self.lost - self._reported, self.fault
            self._reported, self.fault = self.lost, ""
        if count:
            log.warning("%s lost %d lines: %s", self.name, count, fault)

    def _queue(self, text: str) -> None:
        data = text.encode(self.encoding, self._stream.errors or "replace")
        if data and self.backlog >= self._capacity:
            self._drop(data, _UNREAD)
        elif data:
            self._waiting += data.splitlines(keepends=True)
            self.backlog += len(data)
            self._changed.notify_all()

    def _drop(self, data: bytes, fault: str) -> None:
        self.lost += data.count(b"\n")
        self.fault = fault

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                # A write of up to PIPE_BUF is atomic, so other writers' lines never cut into ours.
                data = self._waiting.popleft()
                while self._waiting and len(data) + len(self._waiting[0]) <= select.PIPE_BUF:
                    data += self._waiting.popleft()
                self._sending = data
            if self._send(data) and not self._waiting:
                self.report_loss()
            with self._changed:
                self.backlog, self._sending = self.backlog - len(data), b""
                self._changed.notify_all()

    def _send(self, data: bytes) -> bool:
        data, mid_line, self._rest_of_line = self._rest_of_line + data, bool(self._rest_of_line), b""
        while data:
            try:
                count = os.write(self.fileno(), data)
            except BlockingIOError:  # another program has made the shared descriptor non-blocking
                select.select([], [self], [])
            except OSError as error:
                if mid_line:  # a disk filled up within a line, which is completed when there is room again
                    line, end, data = data.partition(b"\n")
                    self._rest_of_line = line + end
                with self._changed:
                    self.reader_left = isinstance(error, ConnectionError)
                    self._drop(data, "its reader has gone" if self.reader_left else str(error.strerror).lower())
                return False
            else:
                data, mid_line = data[count:], not data[:count].endswith(b"\n")
        return True
