"""Showing events on standard output, in the form that suits where it leads."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

from ..common.figures import in_brief
from ..common.text import clock, heard_as, printable
from ..protocol import Change, Event, Track, to_json
from .notices import Message, Quiet, describe_notice

Show: TypeAlias = Callable[[Sequence[Message]], None]


def display(*, as_json: bool, history: bool = False) -> AbstractContextManager[Show]:
    """Every event as JSON; or else a live table on a terminal, and a line for each change and track elsewhere.

    The tracks' lines also scroll by above the table, and with `history` the changes' too.
    """
    if as_json:
        return nullcontext(_print_json)
    if not sys.stdout.isatty():
        return nullcontext(_print_changes)
    from .terminal import live_table

    return live_table(_print_changes if history else _print_tracks)


def _print_json(messages: Sequence[Message]) -> None:
    _print_notices(messages)
    _write(to_json(message) for message in messages if isinstance(message, Event))


def _print_changes(messages: Sequence[Message]) -> None:
    _print_notices(messages)
    _write(_describe(message) for message in messages if isinstance(message, Change | Track))


def _print_tracks(messages: Sequence[Message]) -> None:
    _print_notices([message for message in messages if not isinstance(message, Quiet)])  # the table shows those
    _write(_describe(message) for message in messages if isinstance(message, Track))


def _describe(event: Change | Track) -> str:
    heard = heard_as(event.state or "off", event.genre)
    if event.genre:
        heard += f" ({event.confidence or 0:.0%})"
    if isinstance(event, Track):
        heard = f"track {event.track}, {clock(event.start)} to {clock(event.end)}, was {heard}"
    return printable(
        "  ".join(filter(None, (event.stream, clock(event.position), heard, in_brief(event), event.title)))
    )


def _print_notices(messages: Sequence[Message]) -> None:
    for text in filter(None, map(describe_notice, messages)):
        print(printable(text), file=sys.stderr)


def _write(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()
