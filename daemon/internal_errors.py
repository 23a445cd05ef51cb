"""Logging genred's own bugs. An exception's message may quote a URL, so only its type and stack are shown."""

import logging
import sys
import threading
import time
import traceback
from pathlib import Path

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 600.0
_logged_at: dict[str, float] = {}


def log_internal_error(error: BaseException) -> str:
    """Returns the detail for a status. The same stack is logged at most every ten minutes."""
    detail = f"internal error ({type(error).__name__})"
    stack = " > ".join(
        f"{'/'.join(Path(frame.f_code.co_filename).parts[-2:])}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    )
    now = time.monotonic()
    if stack not in _logged_at or now > _logged_at[stack] + _REPEAT_SECONDS:
        _logged_at[stack] = now
        log.error("%s at %s", detail, stack)
    return detail


def log_uncaught_errors() -> None:
    """In place of Python's own tracebacks, for every thread of this process and for finalisers."""

    def report(error: BaseException | None) -> None:
        if error is not None and not isinstance(error, SystemExit):
            log_internal_error(error)

    sys.excepthook = lambda _kind, error, _stack: report(error)
    threading.excepthook = lambda uncaught: report(uncaught.exc_value)
    sys.unraisablehook = lambda uncaught: report(uncaught.exc_value)
