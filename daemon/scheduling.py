"""How Linux schedules a worker process. Its hundreds of threads run one at a time, which the kernel does not know.

Left alone, a thread that wakes interrupts the one at work, or starts on another core, only to wait for the GIL. With
hundreds of stations, that costs a sixth of the CPU time. Elsewhere, or where the system refuses, nothing is changed.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple


class _Scheduling(NamedTuple):
    cores: set[int]
    policy: int

    def apply_to_thread(self) -> None:
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setaffinity(0, self.cores)
                if os.sched_getscheduler(0) != self.policy:
                    os.sched_setscheduler(0, self.policy, os.sched_param(0))


_inherited: _Scheduling | None = None
_own: _Scheduling | None = None


def schedule_worker(number: int, workers: int) -> None:
    """Call it before any thread starts. A worker is pinned to a core only if every core gets one."""
    global _inherited, _own
    if sys.platform == "linux":
        _inherited = cores, policy = _Scheduling(os.sched_getaffinity(0), os.sched_getscheduler(0))
        own_cores = {sorted(cores)[number]} if workers == len(cores) else cores
        _own = _Scheduling(own_cores, os.SCHED_BATCH if policy == os.SCHED_OTHER else policy)
        _own.apply_to_thread()


@contextmanager
def ordinary_scheduling() -> Iterator[None]:
    """For starting a child process that must not wait for a busy worker's core, as one that reads a sound card."""
    if _inherited:
        _inherited.apply_to_thread()
    try:
        yield
    finally:
        if _own:
            _own.apply_to_thread()
