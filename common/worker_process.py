"""What every worker process of a command does, whichever pool started it."""

import os
import signal
import threading
import time

WORKER_DIED = "a worker process was killed, perhaps for lack of memory; try again with fewer --jobs"
_WATCH_SECONDS = 0.5


def attach_to(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed and cannot say so."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)
