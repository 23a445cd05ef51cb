"""Arrays on disk under a size limit. The least recently used go first."""

import hashlib
import io
import os
import time
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...common.storage import atomic_write, cache_folder
from ...common.units import Array
from ...errors import GenredError, UsageError

DEFAULT_GIGABYTES = 10.0
# Listing the folder after every write would make a run quadratic.
_TRIM_AFTER = 0.05
_ABANDONED_SECONDS = 3600
_CHECKSUM_BYTES = 4
# The magic string, the version and the length of the header.
_NPY_PREFIX_BYTES = 10
_written_since_trim: Counter[Path] = Counter()


def _limit() -> int:
    setting = os.environ.get("GENRED_CACHE_GB", str(DEFAULT_GIGABYTES))
    try:
        return int(float(setting) * 1e9)
    except (ValueError, OverflowError):
        raise UsageError(f"GENRED_CACHE_GB must be a number such as 2.5, not {setting!r}") from None


def digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def _checksum(path: Path, data: memoryview) -> bytes:
    """It ends each entry. The name is part of it, so that one entry cannot pass for another."""
    return zlib.crc32(data, zlib.crc32(path.name.encode())).to_bytes(_CHECKSUM_BYTES)


def _read_npy(stored: bytes) -> Array:
    """A read-only array. `np.load` takes longer to parse a structured type than to read a clip's features."""
    start = _NPY_PREFIX_BYTES + int.from_bytes(stored[_NPY_PREFIX_BYTES - 2 : _NPY_PREFIX_BYTES], "little")
    shape, dtype = _npy_header(stored[:start])
    return np.frombuffer(stored, dtype, offset=start).reshape(shape)


@lru_cache(maxsize=1024)
def _npy_header(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    np.lib.format.read_magic(file := io.BytesIO(header))
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return shape, dtype


def file_key(path: Path) -> tuple[str, int, int]:
    """Changes when the file does."""
    try:
        status = path.stat()
    except OSError:
        return str(path), -1, -1
    return os.path.realpath(path), status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Cache:
    """Safe to share between processes. One that is damaged, unreadable or unwritable only makes the work slower."""

    place: Path | None = None
    limit: int = field(default_factory=_limit)

    @property
    def folder(self) -> Path:
        """Looked up where it is used, so that each machine of a cluster has its own."""
        return self.place or cache_folder() / "features"

    def get(self, key: object, compute: Callable[[], Array]) -> Array:
        """The array stored under `repr(key)`, or else the result of `compute`, stored."""
        if (array := self.load(key)) is None:
            self.store(key, array := compute())
        return array

    def load(self, key: object) -> Array | None:
        path = self._path(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        if stored[-_CHECKSUM_BYTES:] != _checksum(path, memoryview(stored)[:-_CHECKSUM_BYTES]):
            return None
        with suppress(OSError):
            os.utime(path)
        return _read_npy(stored[:-_CHECKSUM_BYTES])

    def store(self, key: object, array: Array) -> None:
        if array.nbytes >= self.limit:
            return
        with suppress(OSError, GenredError):
            self.folder.mkdir(parents=True, exist_ok=True)
            np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
            with atomic_write(path := self._path(key), durable=False) as file:
                file.writelines((buffer.getbuffer(), _checksum(path, buffer.getbuffer())))
        _written_since_trim[self.folder] += array.nbytes
        if _written_since_trim[self.folder] > _TRIM_AFTER * self.limit:
            del _written_since_trim[self.folder]
            self.trim()

    def trim(self) -> None:
        entries = []
        for path in (*self.folder.glob("*.npy"), *self.folder.glob(".*.partial")):
            with suppress(OSError):
                status = path.stat()
                if path.suffix == ".npy":
                    entries.append((status.st_mtime_ns, status.st_size, path))
                elif time.time() - status.st_mtime > _ABANDONED_SECONDS:
                    path.unlink()
        room = self.limit
        for _, size, path in sorted(entries, reverse=True):
            room -= size
            if room < 0:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: object) -> Path:
        return self.folder / f"{digest(key)}.npy"
