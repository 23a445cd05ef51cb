from pathlib import Path
from typing import Any

import click

from ..common.text import printable
from ..errors import GenredError, UsageError
from . import options, running

_which = click.option(
    "--daemon", metavar="WHICH", help="Choose a daemon by name, port, endpoint, process id or configuration file."
)
_STATUS_SECONDS = 3
_RELOAD_SECONDS = 120


@click.group()
def ctl() -> None:
    """Ask a running daemon for its status, or to reload."""


def _daemons(which: str | None) -> dict[Path, dict[str, Any]]:
    from ..daemon.control import ask, running_daemons

    found, silent = {}, None
    for path in running_daemons():
        try:
            found[path] = ask(path, "status", _STATUS_SECONDS)
        except GenredError as error:
            silent = error
    if silent and not found:
        raise silent
    if silent:
        running.note(silent)
    if not found:
        raise GenredError("no daemon of this user is running; for the system's, try again with sudo")
    chosen = {path: status for path, status in found.items() if not which or _is(status, which)}
    if not chosen:
        raise UsageError(f"no daemon is {which!r}; running: {'; '.join(map(_title, found.values()))}")
    return chosen


def _is(status: dict[str, Any], which: str) -> bool:
    ports = [endpoint.rpartition(":")[2] for endpoint in status["endpoints"]]
    names = [status["daemon"], str(status["pid"]), *status["endpoints"], *ports]
    return which in names or str(Path(which).absolute()) == status["config"]


def _title(status: dict[str, Any]) -> str:
    stuck = "" if status["working"] else ", ITS ENGINE IS STUCK"
    return f"{status['daemon']} (process {status['pid']}{stuck}) on {', '.join(status['endpoints'])}"


@ctl.command()
@_which
@options.as_json("a line of JSON for each daemon")
def status(daemon: str | None, as_json: bool) -> None:
    """Show each stream's health, genre and counters."""
    import json

    from ..common.pages import Table

    headings = ["stream", "source", "health", "hearing", "lag s", "dropped s", "missing s", "reconnects", "errors", ""]
    for found in _daemons(daemon).values():
        rows = [
            [name, stream["source"][-30:], stream["health"], stream["genre"] or stream["state"] or "-"]
            + [f"{stream[key]:g}" for key in ("lag", "dropped", "missing", "reconnects", "errors")]
            + [stream["detail"]]
            for name, stream in found["streams"].items()
        ]
        print(
            json.dumps(found) if as_json else Table(_title(found), headings, rows, text_columns=len(headings)).as_text()
        )


@ctl.command()
@_which
def reload(daemon: str | None) -> None:
    """Reload the configuration and its models. Only changed streams are affected, and an error changes nothing."""
    from ..daemon.control import ask

    found = _daemons(daemon)
    if len(found) > 1:
        raise UsageError(f"several daemons are running; choose with --daemon: {'; '.join(map(_title, found.values()))}")
    answer = ask(next(iter(found)), "reload", _RELOAD_SECONDS)
    if "error" in answer:
        raise UsageError(answer["error"])
    changes = "; ".join(f"{what}: {', '.join(names)}" for what, names in answer.items() if names)
    print(printable(changes or "reloaded; no change to any stream's settings"))
