"""Keeping a process's memory quick to get and flat over months."""

import ctypes
import gc
import os
import time
from contextlib import suppress

_ALLOCATOR = (
    ("MALLOC_ARENA_MAX", -8, 1),
    ("MALLOC_MMAP_THRESHOLD_", -3, 16 << 20),
    ("MALLOC_TRIM_THRESHOLD_", -1, 32 << 20),
)


def settle_allocator() -> None:
    """Have glibc reuse freed memory, here and in child processes.

    Left alone, it gives threads up to eight arenas a core, each of which hoards its own, and it maps and faults in
    every large temporary array afresh.
    """
    for variable, option, value in _ALLOCATOR:
        if variable not in os.environ:
            os.environ[variable] = str(value)
            with suppress(AttributeError, OSError):  # another C library
                ctypes.CDLL(None).mallopt(option, value)


_TIDY_SECONDS = 20.0
_tidied_at = time.monotonic()


def tidy_memory_when_due() -> None:
    """A lost connection leaves its decoder in a reference cycle: too few objects to prompt a collection, but large."""
    global _tidied_at
    if time.monotonic() > _tidied_at + _TIDY_SECONDS:
        _tidied_at = time.monotonic()
        gc.collect()
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).malloc_trim(0)
