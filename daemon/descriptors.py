"""Sharing out the limit on open files.

libzmq aborts the process if it cannot accept a connection on an ipc socket, such as the control socket. So the daemon's
own process must never run out: each use of descriptors there has a share, and sources beyond theirs run in worker
processes, which have no ZeroMQ socket. Within a process, a source waits rather than take the last few.
"""

import errno
import os
import random
import resource
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .inlet import Inlet

_WANTED = 65_536
# Reserved for the standard streams, ZeroMQ, control connections, a reload's files, and a worker that is starting.
_FIXED = 32
_MOST_OF_A_KIND = 256
# The most descriptors that one source holds, even while it resolves a name or starts a process.
_MOST_A_SOURCE = 8
# Descriptors that a source is expected to open before its first audio. HLS needs the most.
_TO_CONNECT = 4
# After this long a source is taken to have opened them, even with no audio yet, like a pipe with no writer.
_CONNECT_SECONDS = 5.0
_RECOUNT_SECONDS = 0.1
_QUIET_SECONDS = 2.0
_LONGEST_DELAY = 4.0


def raise_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _limit() -> int:
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


def _share(parts: int) -> int:
    return min(max(1, (_limit() - _FIXED) // parts), _MOST_OF_A_KIND)


def most_subscribers() -> int:
    return _share(2)


def most_scrapers() -> int:
    return _share(8)


def most_workers() -> int:
    """Each takes two descriptors in the daemon's process."""
    return _share(8)


def most_sources_in_daemon() -> int:
    return max(0, _limit() // 2 - _MOST_OF_A_KIND) // _MOST_A_SOURCE


class _Attempt(NamedTuple):
    began: float
    delivered_before: int


class _Admission:
    """Admission control: counts the open descriptors, and those that newly admitted sources are about to open."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._attempts: dict[Inlet, _Attempt] = {}
        self._refused_at = -_RECOUNT_SECONDS

    def request(self, inlet: Inlet) -> bool:
        with self._lock:
            now = time.monotonic()
            self._attempts.pop(inlet, None)
            if now < self._refused_at + _RECOUNT_SECONDS:
                return False
            if not self._has_room(now):
                self._refused_at = now
                return False
            self._attempts[inlet] = _Attempt(now, inlet.delivered)
            return True

    def release(self, inlet: Inlet) -> None:
        with self._lock:
            self._attempts.pop(inlet, None)

    def _has_room(self, now: float) -> bool:
        if len(self._attempts) < most_sources_in_daemon():  # the usual case needs no counting
            return True
        try:
            held = len(os.listdir("/dev/fd"))
        except OSError as error:
            return error.errno not in (errno.EMFILE, errno.ENFILE)
        connecting = sum(
            inlet.delivered == attempt.delivered_before and now < attempt.began + _CONNECT_SECONDS
            for inlet, attempt in self._attempts.items()
        )
        # An eighth is left for what running sources open later, and for imports.
        return held + _TO_CONNECT * (connecting + 1) <= _limit() - _limit() // 8


_admission = _Admission()


@contextmanager
def spare_descriptors(inlet: Inlet) -> Iterator[None]:
    """Around a source's attempt to open and play something. Waits, with its stream stalled, while too few are free."""
    began, delay = time.monotonic(), _RECOUNT_SECONDS
    while not _admission.request(inlet):
        if time.monotonic() > began + _QUIET_SECONDS:  # until then, others may only be busy connecting
            inlet.report_fault(f"too many open files (the limit is {_limit()}); raise `ulimit -n` or LimitNOFILE")
        delay = min(2 * delay, _LONGEST_DELAY)
        inlet.sleep(delay * random.uniform(0.5, 1))
    try:
        yield
    finally:
        _admission.release(inlet)
