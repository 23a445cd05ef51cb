"""Habits that several commands share: notes, signals, optional dependencies, and a client's loop."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..common.text import printable
from ..errors import GenredError

if TYPE_CHECKING:
    from ..clients.notices import Message
    from ..clients.subscriber import Subscriber
    from ..features.front_ends import FrontEnd
    from ..training.workers import Workers

_IDLE_SECONDS = 0.1
_GATHER_SECONDS = 0.005


def note(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def on_stop(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())


def run_until_stopped() -> None:
    """For commands whose normal end is Ctrl-C or SIGTERM: unwind, and exit with 0."""
    on_stop(lambda: sys.exit(0))


def subscribe(subscription: dict[str, Any], kinds: Sequence[str] = ()) -> "Subscriber":
    from ..clients.subscriber import Subscriber
    from ..common.system import start_logging

    run_until_stopped()
    start_logging()
    return Subscriber(kinds=kinds, **subscription)


def serve(subscriber: "Subscriber", update: Callable[[Sequence["Message"]], None]) -> None:
    """Hand a client all that has come, again and again. A signal ends it between two updates, never inside one."""
    import logging

    from ..clients.notices import describe_notices

    stopped: list[bool] = []
    on_stop(lambda: stopped.append(True))
    while not stopped:
        update(messages := subscriber.drain(_IDLE_SECONDS))
        for text in describe_notices(messages):
            logging.getLogger(__name__).warning("%s", text)
        time.sleep(_GATHER_SECONDS)


@contextmanager
def workers(jobs: int | None, scheduler: str | None, front_ends: Sequence["FrontEnd"]) -> Iterator["Workers"]:
    """Workers that can run these front ends."""
    from ..training.workers import start_workers

    with extra("dask"), start_workers(jobs, scheduler) as started:
        if scheduler and any(front_end.needs_weights for front_end in front_ends):
            from .cluster import share_weights

            share_weights()
        yield started


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the import of what needs an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise GenredError(
            f"this needs the package {error.name}; in genred's folder, run: pip install '.[{name}]'"
        ) from None
