"""The C library's memory allocator."""

import ctypes
import os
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
