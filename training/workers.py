"""Spreads work over processes with joblib, and tells the user how it is going."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from typing import TypeVar

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from threadpoolctl import ThreadpoolController

from ..common.text import printable
from ..common.worker_process import WORKER_DIED, attach_to
from ..errors import GenredError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many light items, starting processes costs more than it saves.
_FEWEST_LIGHT_ITEMS = 2000
_CONNECT_SECONDS = 10


@cache
def _console() -> Console:
    return Console(stderr=True)


@cache
def _thread_pools(_loaded_modules: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums in threads come in any order; with one thread a seed gives the same model on any number of cores.

    It holds only for the libraries that are loaded by then.
    """
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


def _on_one_thread(work: Callable[[Item], Result], item: Item) -> Result:
    with one_thread():
        return work(item)


@dataclass(frozen=True)
class Workers:
    """`jobs` is the number of processes, or -1 for one a core. With `cluster`, they are a Dask cluster's."""

    jobs: int = -1
    quiet: bool = True
    cluster: bool = False
    _reported: set[str] = field(default_factory=set)

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], title: str, *, light: bool = False
    ) -> Iterator[Result]:
        """`work(item)` for each item, in order. `light` items take about a millisecond each."""
        results: Iterator[Result]
        work = partial(_on_one_thread, work)
        if self.jobs == 1 or len(items) < (_FEWEST_LIGHT_ITEMS if light else 2):
            results = map(work, items)
        else:
            results = self._in_processes(work, items)
        if self.quiet or not _console().is_terminal:
            yield from results
            return
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=_console(), transient=True, redirect_stdout=False) as progress:
            yield from progress.track(results, len(items), description=title)

    def _in_processes(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        # joblib replaces a worker that has grown, which is harmless.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        backend = {} if self.cluster else {"initializer": attach_to, "initargs": (os.getpid(),)}
        try:
            parallel = joblib.Parallel(self.jobs, return_as="generator", **backend)
            yield from parallel(joblib.delayed(work)(item) for item in items)
        except BrokenExecutor:
            raise GenredError(WORKER_DIED) from None

    def report(self, message: str) -> None:
        """Say something once, however many recipes run into it."""
        if not self.quiet and message not in self._reported:
            self._reported.add(message)
            _console().print(printable(message), markup=False, highlight=False, emoji=False, soft_wrap=True)


ALONE = Workers(jobs=1)


@contextmanager
def start_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Workers that report to the user: processes here, or a Dask cluster whose machines see the same files."""
    if not scheduler:
        yield Workers(jobs or -1, quiet=False)
        return
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError):
        raise GenredError(f"no Dask scheduler answers at {scheduler}; start one with `dask scheduler`") from None
    with client:
        try:
            client.wait_for_workers(1, _CONNECT_SECONDS)
        except TimeoutError:
            raise GenredError(f"the cluster has no workers; start some with `dask worker {scheduler}`") from None
        if not all(client.run(find_spec, "genred").values()):
            raise GenredError("genred is not installed on every worker of the cluster; install the same version there")
        with joblib.parallel_config(backend="dask"):
            try:
                yield Workers(jobs or -1, quiet=False, cluster=True)
            except KilledWorker:
                raise GenredError(
                    "the cluster's workers keep dying, perhaps for lack of memory; see their logs"
                ) from None
