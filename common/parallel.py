"""The one process pool, and working through many files with it."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..errors import AudioError, GenredError

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_DIED = "a worker process was killed, perhaps for lack of memory; try again with fewer --jobs"
# Fewer files than this, of fewer bytes in all, are done before another process could start.
_FEWEST_FILES, _FEWEST_BYTES = 20, 1 << 20
_WATCH_SECONDS = 0.5
# Set in each worker.
_work: Callable[[Any], Any]
_items: Sequence[Any]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_files(
    work: Callable[[Path], Result], paths: Sequence[Path], jobs: int | None = None
) -> Iterator[Result | AudioError]:
    """`work(path)` or its AudioError, for each path in order."""
    if len(paths) < _FEWEST_FILES and sum(path.stat().st_size for path in paths if path.is_file()) < _FEWEST_BYTES:
        jobs = 1
    with map_in_processes(partial(_result_or_error, work), paths, jobs or core_count()) as results:
        yield from results


def _result_or_error(work: Callable[[Path], Result], path: Path) -> Result | AudioError:
    try:
        return work(path)
    except AudioError as error:
        return error


@contextmanager
def map_in_processes(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Iterator[Result]]:
    """Start `work` on every item in up to `jobs` processes, and give the results in order. Leaving ends the processes.

    On Linux they are forked, so they start in milliseconds and share the memory of `work` and `items`.
    """
    if (jobs := min(jobs, len(items))) < 2:
        yield map(work, items)
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, context, initializer=_start_worker, initargs=(work, items, os.getpid()))
    try:
        # Not pool.map, whose cancelling races with a broken pool's own clean-up and prints a traceback.
        futures = deque(pool.submit(_work_on, index) for index in range(len(items)))
        yield (futures.popleft().result() for _ in items)
    except BrokenExecutor:
        raise GenredError(WORKER_DIED) from None
    finally:
        for child in set(multiprocessing.active_children()) - others:
            child.terminate()
        # While this end is open too, the pool waits for ever for the rest of a result that was half sent.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any], items: Sequence[Any], parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed and cannot say so."""
    global _work, _items
    _work, _items = work, items
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)


def _work_on(index: int) -> Any:
    return _work(_items[index])
