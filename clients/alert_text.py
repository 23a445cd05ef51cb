"""An alert as the JSON that is posted, with a `text` that reads the same in Slack and Mattermost."""

import time
from typing import Any

from ..common.text import printable
from .incidents import Alert, Ending, FaultKind

_FIRING: dict[FaultKind, str] = {
    "silence": "has been silent",
    "noise": "has had only noise",
    "quiet": "has been too quiet",
    "lost_stream": "has sent no audio",
    "lost_daemon": "has not answered",
}
_LASTED: dict[FaultKind, str] = {
    "silence": "of silence",
    "noise": "of noise",
    "quiet": "at too low a level",
    "lost_stream": "without audio",
    "lost_daemon": "without an answer",
}
_ENDINGS: dict[Ending, str] = {"recovered": "is back", "removed": "was removed", "ended": "has ended"}
# These would end a code span, or make a link, a mention or an entity even inside one. Each gets a look-alike.
_MARKUP = str.maketrans("`<>@&", "'\u2039\u203a\uff20\uff06")
_LONGEST_QUOTE = 200


def payload(alert: Alert) -> dict[str, Any]:
    return {
        "id": alert.id,
        "status": "resolved" if alert.ending else "firing",
        "daemon": alert.daemon,
        "stream": alert.stream,
        "fault": alert.fault.kind,
        "detail": alert.fault.detail,
        "since": round(alert.since, 1),
        "seconds": round(alert.seconds, 1),
        "ending": alert.ending,
        "text": text(alert),
    }


def text(alert: Alert) -> str:
    daemon, (kind, detail), length = _quoted(alert.daemon), alert.fault, _length(alert.seconds)
    subject = f"{_quoted(alert.stream)} on {daemon}" if alert.stream else f"the daemon {daemon}"
    if alert.ending:
        return f"Resolved: {subject} {_ENDINGS[alert.ending]} after {length} {_LASTED[kind]}."
    since = time.strftime("%H:%M:%S %Z", time.localtime(alert.since))
    cause = f" ({_quoted(detail)})" if detail not in ("", alert.daemon) else ""
    return f"Alert: {subject} {_FIRING[kind]} for {length}, since {since}{cause}."


def _quoted(untrusted: str) -> str:
    """A code span, in which neither chat reads any formatting."""
    return f"`{printable(untrusted)[:_LONGEST_QUOTE].translate(_MARKUP).strip() or '?'}`"


def _length(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour} h {minute} min" if hour else f"{minute} min {second} s" if minute else f"{second} s"
