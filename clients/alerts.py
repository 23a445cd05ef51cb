"""Sends each alert to the webhook and the log."""

import logging
import time
from collections.abc import Sequence

from .alert_text import payload
from .faults import FaultFinder
from .notices import Message
from .webhook import Webhook

log = logging.getLogger(__name__)


def post_alerts(finder: FaultFinder, webhook: Webhook, messages: Sequence[Message]) -> None:
    for alert in finder.update(messages, time.monotonic()):
        message = payload(alert)
        log.log(logging.INFO if alert.ending else logging.WARNING, "%s", message["text"].replace("`", ""))
        webhook.post(message)
