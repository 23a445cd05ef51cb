"""Saving excerpts under a size limit, in a folder that several processes may share."""

import fcntl
import os
import re
import struct
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from heapq import nsmallest
from pathlib import Path

from ..common.excerpts import DAY, EXCERPT, RECENT, STATION, excerpt_path
from ..common.storage import atomic_write
from .settings import KeepSettings

# The ledger holds the bytes in use and when they were counted. Users move and delete excerpts, so it is recounted.
_LEDGER, _ENTRY = ".size", struct.Struct("<qd")
_RECOUNT_SECONDS = 60.0
_OLDEST_REMEMBERED = 1000
_PARTIAL = re.compile(r"\.[0-9a-f]{16}\.partial")


class ExcerptStore:
    """Every call may wait for the disk. Only files that are named and placed as excerpts are counted or deleted."""

    def __init__(self, settings: KeepSettings) -> None:
        self.settings = settings
        self._recent = settings.folder / RECENT
        self._oldest: deque[Path] = deque()
        self._used = 0
        self._has_counted = False

    def add(self, stream: str, middle: float, mp3: bytes) -> None:
        with self._ledger():
            self._drop_oldest(room=len(mp3))
            # Unpaced, two tracks can pass within a millisecond.
            while (path := excerpt_path(self.settings.folder, self.settings.daemon, stream, middle)).exists():
                middle += 0.001
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path, durable=False) as file:
                file.write(mp3)
            self._used += len(mp3)

    def enforce_limit(self) -> None:
        with self._ledger():
            self._drop_oldest(room=0)

    @contextmanager
    def _ledger(self) -> Iterator[None]:
        """Inside, no other process writes, and `_used` is up to date."""
        self._recent.mkdir(parents=True, exist_ok=True)
        ledger = os.open(self._recent / _LEDGER, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            self._used, counted_at = _ENTRY.unpack(os.pread(ledger, _ENTRY.size, 0).ljust(_ENTRY.size, b"\0"))
            if not self._has_counted or not 0 <= time.time() - counted_at < _RECOUNT_SECONDS:
                self._used, counted_at, self._has_counted = self._count(), time.time(), True
            try:
                yield
            finally:
                os.pwrite(ledger, _ENTRY.pack(self._used, counted_at), 0)
        finally:
            os.close(ledger)

    def _count(self) -> int:
        used = 0
        for day in _folders(self._recent, DAY):
            for file in _excerpts(day):
                with suppress(FileNotFoundError):
                    used += file.stat().st_size
        return used

    def _drop_oldest(self, *, room: int) -> None:
        while self._used + room > self.settings.megabytes * 1e6:
            self._oldest = self._oldest or self._find_oldest()
            if not self._oldest:
                self._used = 0
                return
            path = self._oldest.popleft()
            with suppress(FileNotFoundError):  # a user moved it, or another worker deleted it
                size = path.stat().st_size
                path.unlink()
                self._used -= size
            with suppress(OSError):
                path.parent.rmdir()
                path.parent.parent.rmdir()

    def _find_oldest(self) -> deque[Path]:
        for day in _folders(self._recent, DAY):
            if oldest := nsmallest(_OLDEST_REMEMBERED, _excerpts(day), key=lambda file: file.name.rpartition("_")[2]):
                return deque(map(Path, oldest))
        return deque()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except FileNotFoundError:
        return []


def _folders(parent: Path, pattern: re.Pattern[str]) -> list[Path]:
    named = (entry for entry in _entries(parent) if pattern.fullmatch(entry.name))
    return sorted(Path(entry) for entry in named if entry.is_dir(follow_symlinks=False))


def _excerpts(day: Path) -> Iterator[os.DirEntry[str]]:
    """A day's excerpts. Temporary files that a killed writer left are removed on the way."""
    for station in _folders(day, STATION):
        for entry in _entries(station):
            if not entry.is_file(follow_symlinks=False):
                continue
            if (match := EXCERPT.fullmatch(entry.name)) and match["station"] == station.name:
                yield entry
            elif _PARTIAL.fullmatch(entry.name):
                os.unlink(entry)
