"""Working through many files on every core."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..errors import AudioError, GenredError
from .worker_process import WORKER_DIED, attach_to

Result = TypeVar("Result")

# Less than this is done before another process could start.
_FEWEST_BYTES = 1 << 20
_work: Callable[[Path], Any]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_files(
    work: Callable[[Path], Result], paths: Sequence[Path], jobs: int | None = None
) -> Iterator[Result | AudioError]:
    """`work(path)` or its AudioError, for each path in order. For commands: it forks, which starts in milliseconds."""
    jobs = min(jobs or core_count(), len(paths))
    if jobs < 2 or (len(paths) < 20 and sum(path.stat().st_size for path in paths if path.is_file()) < _FEWEST_BYTES):
        yield from (_attempt(path, work) for path in paths)
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(jobs, context, initializer=_start_worker, initargs=(work, os.getpid()))
    try:
        # Not pool.map, whose cancelling races with a broken pool's own clean-up and prints a traceback.
        futures = deque(pool.submit(_attempt, path, None) for path in paths)
        while futures:
            yield futures.popleft().result()
    except BrokenExecutor:
        raise GenredError(WORKER_DIED) from None
    finally:
        for child in multiprocessing.active_children():
            child.terminate()
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Path], Any], parent: int) -> None:
    global _work
    _work = work
    attach_to(parent)


def _attempt(path: Path, work: Callable[[Path], Result] | None = None) -> Result | AudioError:
    try:
        result: Result = (work or _work)(path)
    except AudioError as error:
        return error
    return result
