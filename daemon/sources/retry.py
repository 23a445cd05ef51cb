"""Reconnecting a source, with exponential back-off and jitter."""

import random
import time
from collections.abc import Callable

from ...errors import AudioError, GenredError
from ..descriptors import spare_descriptors
from ..inlet import Closed, Inlet
from ..internal_errors import log_internal_error

FIRST_DELAY = 0.5
LONGEST_DELAY = 30.0
# A connection that has played for this long resets the back-off.
_STEADY_SECONDS = 10.0
_LONGEST_RETRY_AFTER = 3600.0


class SourceError(GenredError):
    """A transient fault, worth another attempt. Its message is published, so it holds no secret."""

    def __init__(self, message: str, *, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = min(retry_after, _LONGEST_RETRY_AFTER)


def keep_trying(attempt: Callable[[], bool], inlet: Inlet, *, longest_delay: float = LONGEST_DELAY) -> None:
    """Call `attempt` until it returns True for a source that has come to its proper end."""
    delay = FIRST_DELAY
    while True:
        started, delivered, retry_after = time.monotonic(), inlet.delivered, 0.0
        try:
            with spare_descriptors(inlet):
                if attempt():
                    return
            fault = "the stream ended"
        except (SourceError, AudioError) as error:
            fault, retry_after = str(error), error.retry_after if isinstance(error, SourceError) else 0
        except (Closed, GenredError):
            raise
        except Exception as error:
            fault = log_internal_error(error)
        inlet.require_open()
        inlet.report_fault(fault)
        if inlet.delivered > delivered and time.monotonic() - started > _STEADY_SECONDS:
            delay = FIRST_DELAY
        inlet.sleep(retry_after + delay * random.uniform(0.5, 1))
        delay = min(2 * delay, longest_delay)
        inlet.reconnects += 1
