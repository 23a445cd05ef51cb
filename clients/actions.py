"""Running a user's command when a stream changes."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..common.environment import user_environment
from ..common.figures import figure
from ..common.genres import genre_key
from ..common.text import printable
from .board import Board, Key, Row
from .conditions import Condition
from .label_check import DEAD, LabelCheck
from .notices import Message

log = logging.getLogger(__name__)

GRACE_SECONDS = 3.0
_DEAD_AIR = ("silence", "noise", "stalled", "failed", "unknown")
_NO_DAEMON: Key = "", ""
_NO_MATCH, _ANY_LABEL = "", "*"
_KILL_SECONDS = 1.0
_LONGEST_VALUE = 1000


@dataclass
class _StreamState:
    """`trigger` must stay the same for `dwell` seconds. It is the label, _NO_MATCH, or _ANY_LABEL for any match."""

    label: str = ""
    trigger: str | None = None
    since: float = 0.0
    acted_on: str | None = None
    previous_label: str = ""
    process: subprocess.Popen[bytes] | None = None
    overdue_since: float | None = None


class Actions:
    """Runs `command` in a shell for each stream's first label, and for each later one that lasts `dwell` seconds.

    `only` narrows that to some labels. With `conditions`, it runs when they have all held for `dwell` seconds, and a
    new label runs it again only if `only` names that. `on_end` runs when a match has been over for `dwell` seconds.

    A stream has one command at a time. One that is still running when the next is due gets GRACE_SECONDS, and is then
    ended with all that it started.
    """

    def __init__(
        self,
        command: str,
        *,
        dwell: float = 0.0,
        only: Collection[str] = (),
        conditions: Sequence[Condition] = (),
        on_end: str | None = None,
    ) -> None:
        self._command, self._dwell, self._conditions, self._on_end = command, dwell, conditions, on_end
        self._only = set(map(genre_key, only))
        self._label_check = LabelCheck([label.lower() for label in only])
        self._board = Board()
        self._streams: dict[Key, _StreamState] = {}
        self._busy: set[Key] = set()

    def update(self, messages: Sequence[Message]) -> None:
        """Call this often, also with no messages."""
        now = time.monotonic()
        for key in self._board.update(messages):
            if not (row := self._row(key)).awaits_prediction:
                self._observe(key, row.label, now)
        self._label_check.update(self._board.rows.values(), now)
        if self._board.quiet and not self._board.rows:  # no daemon has answered yet, so a stand-in stream reports it
            self._observe(_NO_DAEMON, "unknown", now)
        elif self._board.rows and _NO_DAEMON in self._streams:
            self._observe(_NO_DAEMON, "", now)
        self._busy = {key for key in self._busy if self._advance(key, self._streams[key], now)}

    def _row(self, key: Key) -> Row:
        return self._board.rows.get(key) or Row(*key, health="unknown" if key == _NO_DAEMON else "removed")

    def _observe(self, key: Key, label: str, now: float) -> None:
        if label in ("connecting", "live") and not self._conditions:
            return
        stream = self._streams.setdefault(key, _StreamState())
        stream.label = DEAD if DEAD in self._only and label in _DEAD_AIR else label
        if (trigger := self._trigger(stream, self._row(key))) != stream.trigger:
            stream.trigger, stream.since = trigger, now
            self._busy.add(key)

    def _trigger(self, stream: _StreamState, row: Row) -> str:
        if not self._conditions and not self._on_end:
            return stream.label
        # Release thresholds apply until the match's end has been acted on, so a dip shorter than `dwell` is ignored.
        already = bool(stream.trigger or stream.acted_on)
        if not self._wants(stream.label) or not all(each.holds(row, already=already) for each in self._conditions):
            return _NO_MATCH
        return stream.label if self._only else _ANY_LABEL

    def _wants(self, trigger: str | None) -> bool:
        return bool(trigger and (not self._only or genre_key(trigger) in self._only))

    def _advance(self, key: Key, stream: _StreamState, now: float) -> bool:
        """Returns whether there is more to do for this stream."""
        if stream.process and (code := stream.process.poll()) is not None:
            if code and stream.overdue_since is None:
                log.warning("%s: the command failed with exit code %d", key[1], code)
            stream.process = stream.overdue_since = None
        if stream.trigger == stream.acted_on:
            return stream.process is not None
        starts_at_once = stream.acted_on is None and stream.trigger != DEAD and not self._conditions
        if not starts_at_once and now - stream.since < self._dwell:
            return True
        if command := self._command_for(stream):
            if stream.process:
                self._end_overdue(stream, stream.process, now)
                return True
            stream.process = self._start(command, self._row(key), stream)
        stream.acted_on, stream.previous_label = stream.trigger, stream.label
        return True

    def _command_for(self, stream: _StreamState) -> str | None:
        if self._wants(stream.trigger):
            return self._command
        return self._on_end if self._wants(stream.acted_on) else None

    def _end_overdue(self, stream: _StreamState, process: subprocess.Popen[bytes], now: float) -> None:
        stream.overdue_since = stream.overdue_since or now
        if (late := now - stream.overdue_since - GRACE_SECONDS) > 0:
            _signal(process, signal.SIGKILL if late > _KILL_SECONDS else signal.SIGTERM)

    def _start(self, command: str, row: Row, stream: _StreamState) -> subprocess.Popen[bytes] | None:
        values = {
            "DAEMON": row.daemon,
            "STREAM": row.stream,
            "LABEL": stream.label,
            "PREVIOUS": stream.previous_label,
            "HEALTH": row.health,
            "STATE": row.state,
            "GENRE": row.genre,
            "CONFIDENCE": figure(row.confidence, 2),
            "TEMPO": figure(row.tempo, 0),
            "ENERGY": figure(row.energy, 2),
            "VALENCE": figure(row.valence, 2),
            "LEVEL": figure(row.level_db, 0),
            "TAGS": ",".join(row.tags),
            "TITLE": row.title,
        }
        variables = {
            f"GENRED_{name}".encode(): printable(value or "")[:_LONGEST_VALUE].encode()
            for name, value in values.items()
        }
        try:
            return subprocess.Popen(
                command, shell=True, env=user_environment() | variables, stdin=subprocess.DEVNULL, process_group=0
            )
        except OSError as error:
            log.warning("%s: cannot run the command: %s", row.stream, error.strerror)
            return None

    def close(self) -> None:
        for stream in self._streams.values():
            if stream.process and stream.process.poll() is None:
                _signal(stream.process, signal.SIGTERM)


def _signal(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
