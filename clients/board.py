"""The current state of every stream, from events and notices. Clients act on this, so a backlog costs them nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ..protocol import Health, Heartbeat, State, Status, StreamEvent, Track, Verdict
from .notices import Heard, Message, Quiet, Restarted

Key: TypeAlias = tuple[str, str]
"""A daemon's name and a stream's."""
# If two daemons share their name and a stream's, the second is ignored until the first has been silent this long.
TAKEOVER_SECONDS = 10.0
# A new subscriber is first sent each stream's latest change. If the stream has played on for this long, it is stale.
_STALE_SECONDS = 5.0


@dataclass
class Row:
    """One stream. Its health is `unknown` while its daemon is not being heard.

    While it `awaits_prediction`, its label is known from a status, but its numbers and title are not.
    """

    daemon: str
    stream: str
    run: str = ""
    health: Health | Literal["unknown"] = "connecting"
    detail: str = ""
    state: State | None = None
    genre: str | None = None
    confidence: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)
    tempo: float | None = None
    energy: float | None = None
    valence: float | None = None
    level_db: float | None = None
    model: str = ""
    title: str | None = None
    position: float = 0.0
    time: float = 0.0
    listening: bool = True
    last_track: Track | None = None
    awaits_prediction: bool = False

    @property
    def label(self) -> str:
        """One word for what is on: a genre, a state, or a health other than live."""
        return self.genre or self.state or self.health

    def clear_prediction(self) -> None:
        self.state = self.genre = self.confidence = self.level_db = self.title = None
        self.tempo = self.energy = self.valence = None
        self.scores, self.tags, self.awaits_prediction = {}, {}, False


class Board:
    """`ended` has the tracks of the latest update: all of them, also those of a stream that is now removed."""

    def __init__(self) -> None:
        self.rows: dict[Key, Row] = {}
        self.quiet: set[str] = set()
        self.ended: list[Track] = []
        self._successors: dict[Key, str] = {}  # the name of the daemon that took over the endpoint

    def update(self, messages: Iterable[Message]) -> set[Key]:
        """Returns the keys that were touched. One that is no longer in `rows` has been removed."""
        touched: set[Key] = set()
        self.ended = []
        for message in messages:
            if isinstance(message, StreamEvent):
                touched.add(key := (message.daemon, message.stream))
                self._on_event(key, message)
            elif isinstance(message, Heartbeat):
                touched |= self._prune(message)
            elif isinstance(message, Heard):
                self.quiet.discard(message.endpoint)
            elif isinstance(message, Quiet | Restarted):
                touched |= self._on_daemon_lost(message)
        return touched

    def _on_event(self, key: Key, event: StreamEvent) -> None:
        row = self.rows.get(key) or self.rows.setdefault(key, Row(*key))
        if row.run not in ("", event.run) and row.health == "live" and abs(event.time - row.time) < TAKEOVER_SECONDS:
            return
        if isinstance(event, Track):  # it has ended, so it says nothing of what is playing now
            row.last_track = event
            self.ended.append(event)
            return
        self._successors.pop(key, None)
        if isinstance(event, Status):
            row.health, row.detail, row.listening = event.health, event.detail, event.listening
            if event.health == "removed":
                del self.rows[key]
            elif event.health != "live":
                row.clear_prediction()
            elif (event.run != row.run or event.position > row.position or not row.state) and event.state:
                # A status that is older than the last change must not undo it.
                if row.state and event.position > row.position + _STALE_SECONDS:
                    row.clear_prediction()
                    row.awaits_prediction = True
                if (row.state, row.genre) != (event.state, event.genre):
                    row.confidence, row.scores = None, {}
                if event.state != "music":
                    row.tempo, row.energy, row.valence, row.tags = None, None, None, {}
                row.state, row.genre = event.state, event.genre
            elif event.position < row.position:
                return
        elif isinstance(event, Verdict):
            row.state, row.genre, row.confidence = event.state, event.genre, event.confidence
            row.scores, row.tags, row.level_db, row.title = event.scores, event.tags, event.level_db, event.title
            row.tempo, row.energy, row.valence, row.model = event.tempo, event.energy, event.valence, event.model
            row.awaits_prediction = False
            if event.state and row.health != "live":
                row.health, row.detail, row.listening = "live", "", True
        row.run, row.position, row.time = event.run, event.position, event.time

    def _prune(self, heartbeat: Heartbeat) -> set[Key]:
        """Forget streams whose removal was missed, and those of a daemon that now has another name."""
        current = {(heartbeat.daemon, stream) for stream in heartbeat.streams}
        gone = {
            key
            for key, row in self.rows.items()
            if key not in current
            and (
                (row.daemon, row.run) == (heartbeat.daemon, heartbeat.run)
                or self._successors.get(key) == heartbeat.daemon
            )
        }
        for key in gone:
            self._successors.pop(key, None)
            del self.rows[key]
        return gone

    def _on_daemon_lost(self, notice: Quiet | Restarted) -> set[Key]:
        if isinstance(notice, Quiet):
            self.quiet.add(notice.endpoint)
        lost = {key for key, row in self.rows.items() if row.run == notice.run}
        if isinstance(notice, Restarted):
            self._successors |= dict.fromkeys(lost, notice.renamed or notice.daemon)
        for key in lost:
            row = self.rows[key]
            row.health, row.detail = "unknown", "the daemon is not answering"
            row.clear_prediction()
        return lost
