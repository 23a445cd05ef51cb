"""Spreads work over this machine's cores or a Dask cluster, and tells the user how it is going."""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import ThreadpoolController

from ..common.parallel import core_count, map_in_processes
from ..common.text import printable
from ..errors import GenredError

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True)


@cache
def _thread_pools(_loaded_modules: int) -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Run BLAS and OpenMP on one thread, so that a seed gives the same model on any number of cores.

    It holds only for the libraries that are loaded by then.
    """
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


def _on_one_thread(work: Callable[[Item], Result], item: Item) -> Result:
    with one_thread():
        return work(item)


@dataclass(frozen=True)
class Workers:
    """`jobs` is the number of processes, or None for one a core. With `cluster`, they are a Dask cluster's."""

    jobs: int | None = None
    quiet: bool = True
    cluster: bool = False
    _reported: set[str] = field(default_factory=set)

    @property
    def cores(self) -> int:
        """How many of this machine's cores may be used."""
        return min(self.jobs or core_count(), core_count())

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], title: str, *, preload: Sequence[str] = ()
    ) -> Iterator[Result]:
        """`work(item)` for each item, in order. The `preload` modules are imported while the workers are busy."""
        items = list(items)
        is_shown = items and not self.quiet and _console().is_terminal
        # The progress bar has a thread, so it starts only after the processes have been forked.
        with (
            self._start(partial(_on_one_thread, work), items) as results,
            _progress_bar(title, len(items)) if is_shown else nullcontext(lambda: None) as advance,
        ):
            for module in preload:
                import_module(module)
            for result in results:
                advance()
                yield result

    def run(self, tasks: Sequence[Callable[[], Any]], title: str) -> Iterator[Any]:
        """The result of each call, in order."""
        return self.map(operator.call, tasks, title)

    def _start(self, work: Callable[[Item], Result], items: Sequence[Item]) -> AbstractContextManager[Iterator[Result]]:
        if not self.cluster or len(items) < 2:
            return map_in_processes(work, items, self.jobs or core_count())
        import joblib

        return nullcontext(joblib.Parallel(self.jobs or -1, return_as="generator")(map(joblib.delayed(work), items)))

    def report(self, message: str) -> None:
        """Say something once, however many recipes run into it."""
        if not self.quiet and message not in self._reported:
            self._reported.add(message)
            _console().print(printable(message), markup=False, highlight=False, emoji=False, soft_wrap=True)


ALONE = Workers(jobs=1)


@contextmanager
def _progress_bar(title: str, count: int) -> Iterator[Callable[[], None]]:
    """Gives the call that advances it. It shows a percentage, since an item may be a clip or a block of them."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=_console(), transient=True, redirect_stdout=False) as progress:
        yield partial(progress.advance, progress.add_task(title, total=count))


@contextmanager
def start_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Workers that report to the user: processes here, or a Dask cluster whose machines see the same files."""
    if not scheduler:
        yield Workers(jobs, quiet=False)
        return
    import joblib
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
                yield Workers(jobs, quiet=False, cluster=True)
            except KilledWorker:
                raise GenredError(
                    "the cluster's workers keep dying, perhaps for lack of memory; see their logs"
                ) from None
