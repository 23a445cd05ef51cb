"""Keeping a process's memory quick to get and flat over months."""

import ctypes
import gc
import time
from contextlib import suppress

from .environment import set_default

_ALLOCATOR = (
    ("MALLOC_ARENA_MAX", -8, 1),
    ("MALLOC_MMAP_THRESHOLD_", -3, 16 << 20),
    ("MALLOC_TRIM_THRESHOLD_", -1, 32 << 20),
)
# Collecting finds next to nothing. At the default of 700 it takes a tenth of the start-up, and with hundreds of streams
# a full collection stops an engine for 60 ms every 20 s.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def settle_allocator() -> None:
    """Collect cycles seldom, and have glibc reuse freed memory, which child processes inherit.

    Left alone, glibc gives threads up to eight arenas a core, each of which hoards its own, and it maps and faults in
    every large temporary array afresh.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for variable, option, value in _ALLOCATOR:
        if set_default(variable, str(value)):
            with suppress(AttributeError, OSError):  # another C library
                ctypes.CDLL(None).mallopt(option, value)


_TRIM_SECONDS = 20.0
_trimmed_at = time.monotonic()


def trim_heap_when_due() -> None:
    """Give free pages back to the system. By itself, glibc does so only at the top of the heap."""
    global _trimmed_at
    if time.monotonic() > _trimmed_at + _TRIM_SECONDS:
        _trimmed_at = time.monotonic()
        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).malloc_trim(0)
