"""An engine in a process of its own. It ends when the daemon does, since that closes its link."""

import sys
from multiprocessing.connection import Connection

from ..common.allocator import settle_allocator
from ..common.system import exit_at_once, start_logging
from .engine import Engine
from .internal_errors import log_internal_error, log_uncaught_errors
from .scheduling import schedule_worker

if __name__ == "__main__":
    descriptor, number, workers = map(int, sys.argv[1:])
    schedule_worker(number, workers)
    settle_allocator()
    start_logging()
    log_uncaught_errors()
    # The link stays open until the log is written, since the daemon kills a worker whose link has closed.
    link = Connection(descriptor)
    try:
        Engine(link).run()
    except Exception as error:
        log_internal_error(error)
        exit_at_once(1)
    exit_at_once(0)
