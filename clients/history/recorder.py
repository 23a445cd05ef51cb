"""Turns events into spans and plays. Only time that an event covers is stored, and the rest stays unknown."""

import fcntl
import logging
import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ...common.breaks import SLIVER_SECONDS
from ...common.storage import require_writable
from ...common.units import HOP_SECONDS
from ...errors import GenredError
from ...protocol import FINISHED, Prediction, Status, Track
from ..board import TAKEOVER_SECONDS, Key
from ..notices import Message, Restarted
from . import causes, joining, plays, schema, store
from .causes import OUTAGE_HEALTHS
from .pace import Pace
from .settling import settle
from .store import DAY, Span, Stretch
from .trackless import TracklessTime

KINDS = ("prediction", "track", "status")
COMMIT_SECONDS = 1.0
_MOST_WAITING = 5000
_MOST_CAUSES = 4
# A working daemon never leaves a stream this long without a hop or a status, so a longer stretch is not believed.
_UNBROKEN_SECONDS = 200.0
# A daemon that runs sends a stream's status every 4 s. Beyond this it was suspended, or its clock stepped.
_UNOBSERVED_SECONDS = 10.0
# Spans this near are joined. An outage may take up more slack, since that invents no audio.
_SLACK_SECONDS = 0.1
_OUTAGE_SLACK_SECONDS = 1.0
_FORGET_SECONDS = 3600.0
_UNPACED = (
    "%s comes faster than real time, so its tracks are not kept; "
    'file a recording with: genred record --file F --at "2026-03-01 06:00" --stream NAME'
)


@dataclass(slots=True)
class _Cursor:
    """Where the recorder is in one stream.

    `span` is the open one, which may grow up to `limit`, the start of the next stored span. `last` is the latest event
    from which time runs on unbroken.
    """

    stream: int
    span: Span | None = None
    limit: float = math.inf
    last: Prediction | Status | None = None
    observed_until: float = -math.inf
    played_until: float = -math.inf
    pace: Pace = field(default_factory=lambda: Pace(""))
    trackless: TracklessTime = field(default_factory=TracklessTime)
    causes: set[str] = field(default_factory=set)


class Recorder:
    """Events wait for the next commit, so that the database is free for other writers nearly all the time."""

    def __init__(self, database: sqlite3.Connection, keep_days: int | None = None) -> None:
        self._database, self._keep_days = database, keep_days
        self._cursors: dict[Key, _Cursor] = {}
        self._waiting: list[Message] = []
        self._unsettled: dict[int, Stretch] = {}
        self._trackless: dict[int, list[Stretch]] = {}
        self._has_warned = False
        self._committed_at = time.monotonic()
        self._forgot_at = -math.inf
        self._data_version = 0
        with schema.transaction(database):  # what the last recorder left open
            store.add_closed_spans(database, store.open_spans(database))
            database.execute("DELETE FROM open_spans")

    def update(self, messages: Sequence[Message]) -> None:
        """Call this often, also with no messages."""
        self._waiting += messages
        if len(self._waiting) > _MOST_WAITING or time.monotonic() > self._committed_at + COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        self._committed_at, database = time.monotonic(), self._database
        waiting, self._waiting = self._waiting, []
        with schema.transaction(database):
            self._notice_other_writers()
            for message in waiting:
                self._on_message(message)
            database.execute("DELETE FROM open_spans")
            spans = (cursor.span.row() for cursor in self._cursors.values() if cursor.span)
            database.executemany("INSERT INTO open_spans VALUES (?, ?, ?, ?, ?, ?)", spans)
            for cursor in self._cursors.values():
                if stretch := self._unsettled.pop(cursor.stream, None):
                    settle(database, cursor.stream, *stretch, self._trackless.pop(cursor.stream, []))
                    self._reload(cursor)
            if self._keep_days and self._committed_at > self._forgot_at + _FORGET_SECONDS:
                self._forgot_at = self._committed_at
                store.forget_before(database, int(time.time() // DAY) - self._keep_days)

    def _notice_other_writers(self) -> None:
        """A play may have been corrected, or a recording filed, even into an outage that is still open."""
        (version,) = self._database.execute("PRAGMA data_version").fetchone()
        if version != self._data_version:
            self._data_version = version
            for cursor in self._cursors.values():
                self._reload(cursor)

    def _reload(self, cursor: _Cursor) -> None:
        cursor.span = store.open_span(self._database, cursor.stream)
        cursor.limit = store.next_start(self._database, cursor.stream, cursor.span.end) if cursor.span else math.inf
        cursor.played_until = plays.last_end(self._database, cursor.stream)

    def _cursor(self, key: Key) -> _Cursor:
        if key not in self._cursors:
            self._cursors[key] = _Cursor(store.stream_id(self._database, *key))
            self._reload(self._cursors[key])
        return self._cursors[key]

    def _on_message(self, message: Message) -> None:
        if isinstance(message, Restarted):
            for cursor in self._cursors.values():
                if cursor.last and cursor.last.run == message.run:
                    cursor.last = None
        elif isinstance(message, Prediction | Status | Track):
            last = (cursor := self._cursor((message.daemon, message.stream))).last
            if last and last.run != message.run and abs(message.time - last.time) < TAKEOVER_SECONDS:
                return
            self._add_plays(cursor, message)
            if cursor.pace.is_unpaced:
                cursor.last, cursor.trackless = None, TracklessTime()
                return
            if isinstance(message, Prediction):
                self._on_prediction(cursor, message)
            elif isinstance(message, Status):
                self._on_status(cursor, message)
            if stretch := cursor.trackless.update(message):
                self._trackless.setdefault(cursor.stream, []).append(stretch)
                self._mark_unsettled(cursor, *stretch)

    def _add_plays(self, cursor: _Cursor, event: Prediction | Status | Track) -> None:
        if cursor.pace.run != event.run:
            cursor.pace = Pace(event.run)
        pace = cursor.pace
        tracks = [] if isinstance(event, Status) else pace.update(event)
        for track in tracks:
            if added := joining.add(self._database, plays.Play.of(cursor.stream, track)):
                self._mark_unsettled(cursor, added.start, added.end)
        if pace.is_unpaced or (pace.held and isinstance(event, Status) and event.health in FINISHED):
            pace.held.clear()
            if not self._has_warned:
                self._has_warned = True
                logging.getLogger(__name__).warning(_UNPACED, event.stream)

    def _mark_unsettled(self, cursor: _Cursor, start: float, end: float) -> None:
        first, last = self._unsettled.get(cursor.stream, (start, end))
        self._unsettled[cursor.stream] = min(first, start), max(last, end)

    def _on_prediction(self, cursor: _Cursor, event: Prediction) -> None:
        last, start = cursor.last, event.time - HOP_SECONDS
        if last and last.run == event.run and abs(event.position - last.position - HOP_SECONDS) < 0.01:
            if isinstance(last, Status):  # the outage lasted until this audio
                self._observe(cursor, last.time, start, "outage")
            elif event.gap:
                self._observe(cursor, max(last.time, start - event.gap), start, "outage")
            elif 0 <= event.time - last.time < HOP_SECONDS + _SLACK_SECONDS:
                start = last.time
        self._observe(cursor, start, event.time, event.state or "outage", event.genre or "", event.title or "")
        cursor.last, cursor.observed_until = event, max(cursor.observed_until, event.time)

    def _on_status(self, cursor: _Cursor, event: Status) -> None:
        if not event.listening or event.time > cursor.observed_until + _UNOBSERVED_SECONDS:
            cursor.last = None
        last, cursor.observed_until = cursor.last, event.time
        nothing_missed = last and last.run == event.run and last.position == event.position
        if last and nothing_missed and (event.health in OUTAGE_HEALTHS or isinstance(last, Status)):
            # A status that says `live` is sent just after the first hop, which is not outage.
            end = event.time - HOP_SECONDS if event.health == "live" else event.time
            self._observe(cursor, last.time, end, "outage")
        if event.health in OUTAGE_HEALTHS and event.listening:
            if not (isinstance(last, Status) and nothing_missed):
                cursor.causes.clear()
            self._note_cause(cursor, event)
            cursor.last = event
        elif event.health != "live":
            cursor.last = None

    def _note_cause(self, cursor: _Cursor, event: Status) -> None:
        """Each once, and only the first few, since a stream may retry for days."""
        cause = event.detail or event.health
        if cause not in cursor.causes and len(cursor.causes) < _MOST_CAUSES:
            cursor.causes.add(cause)
            causes.add(self._database, cursor.stream, event.time, cause)

    def _observe(self, cursor: _Cursor, start: float, end: float, state: str, genre: str = "", title: str = "") -> None:
        """Record the part of this stretch that is not yet recorded."""
        span = cursor.span
        ends_outage = span and span.state == "outage" and state != "outage"
        if span and ends_outage and span.start < end and start < span.end + _OUTAGE_SLACK_SECONDS:
            # An outage ends where audio starts, and a burst of audio can reach back into it.
            span.end = min(start, cursor.limit)
            span = cursor.span = span if span.start < span.end else None
        if not 0 < end - start < _UNBROKEN_SECONDS or (span and span.start <= start and end <= span.end):
            return
        slack = _OUTAGE_SLACK_SECONDS if state == "outage" else _SLACK_SECONDS
        if span and span.start <= start <= span.end + slack and end <= cursor.limit:
            if span.label == (state, genre, title):
                span.end = end
                self._note_new(cursor, start, end)
                return
            start = span.end
        if span:
            store.add_closed_spans(self._database, [span])
        free = store.gaps(store.closed_spans_in(self._database, cursor.stream, start, end), start, end)
        new = [Span(cursor.stream, *stretch, state, genre, title) for stretch in free]
        cursor.span = new.pop() if new else None
        if cursor.span:
            store.add_closed_spans(self._database, new)
            cursor.limit = store.next_start(self._database, cursor.stream, cursor.span.end)
            self._note_new(cursor, start, end)

    def _note_new(self, cursor: _Cursor, start: float, end: float) -> None:
        """New audio within or just after a stored play, as from a replay, must take that play's genre."""
        if start < cursor.played_until + SLIVER_SECONDS:
            self._mark_unsettled(cursor, start, end)


@contextmanager
def recording(path: Path, keep_days: int | None) -> Iterator[Recorder]:
    """The database's one live recorder, which commits on the way out."""
    require_writable(path)
    with (
        store.open_history(path, write=True) as database,
        _lock(path, f"another recorder is writing {path}; give one recorder all the endpoints"),
    ):
        schema.upgrade(database)
        yield (recorder := Recorder(database, keep_days))
        recorder.commit()


@contextmanager
def sharing(path: Path) -> Iterator[sqlite3.Connection]:
    """The database in the current format, to write in short transactions beside a live recorder."""
    require_writable(path)
    with store.open_history(path, write=True) as database:
        if schema.format_of(database) < schema.FORMAT:
            with _migration_lock(path):
                schema.upgrade(database)
        yield database


def require_shareable(database: sqlite3.Connection, path: Path) -> None:
    """Refuse what `sharing` would, and change nothing."""
    if schema.format_of(database) < schema.FORMAT and _lock_file(path).exists():
        with _migration_lock(path):
            pass


def _migration_lock(path: Path) -> AbstractContextManager[None]:
    return _lock(path, f"an older genred is recording into {path}; restart that recorder with this version")


def _lock_file(path: Path) -> Path:
    return Path(f"{path.resolve()}-lock")


@contextmanager
def _lock(path: Path, refusal: str) -> Iterator[None]:
    with _lock_file(path).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GenredError(refusal) from None
        yield
