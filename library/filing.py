"""Filing recordings in the airplay history under their broadcast time, with no daemon."""

import socket
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from ..audio.joined import joined_hops
from ..clients.history import plays, schema, store
from ..clients.history.browsing import find_stream
from ..clients.history.merging import Merged, merge
from ..clients.history.periods import timestamp
from ..clients.history.plays import Play
from ..clients.history.recorder import Recorder, require_shareable, sharing
from ..clients.history.settling import settle
from ..clients.names import require_stream_name
from ..common.pages import counted
from ..common.storage import require_writable
from ..common.text import clock, printable
from ..errors import UsageError
from ..models import Classifier, Model, Reading
from ..models.tracks.track import Track as HeardTrack
from ..protocol import Prediction, Track

_MOST_STRETCHES_LISTED = 5
_STREAM = "recording"


@dataclass(frozen=True)
class Filed:
    station: str
    is_new_station: bool
    start: float
    end: float
    merged: Merged

    def summary(self, zone: tzinfo | None) -> str:
        filled = sum(end - start for start, end in self.merged.filled)
        station = f"{self.station} (a new station)" if self.is_new_station else self.station
        extended = f"; extended {self.merged.extended} already there" if self.merged.extended else ""
        return printable(
            f"{station}: filed {clock(round(filled))} and {counted(self.merged.plays, 'play')}, "
            f"from {timestamp(self.start, zone)} to {timestamp(self.end, zone)}{extended}"
        )

    def warning(self, zone: tzinfo | None) -> str | None:
        """What was left out, if anything."""
        if not (skipped := self.merged.skipped):
            return None
        listed = [f"{clock(round(end - start))} from {timestamp(start, zone)}" for start, end in skipped]
        if (more := len(listed) - _MOST_STRETCHES_LISTED) > 0:
            listed[_MOST_STRETCHES_LISTED:] = [f"and {more} more"]
        left_out = clock(round(sum(end - start for start, end in skipped)))
        return (
            f"{left_out} of the recording's {clock(round(self.end - self.start))} was not filed, as the history "
            f"already has audio for {', '.join(listed)}; to keep both, file it under another --stream"
        )


def file_recordings(paths: Sequence[Path], history: Path, name: str, start: float, model: Model) -> Filed:
    """File recordings that follow on from one another, wholly or not at all. `name` is STREAM or DAEMON/STREAM."""
    _check(history, name)
    # The history is opened only after the analysis: a failure leaves it alone, and a live recorder barely waits.
    with closing(sqlite3.connect("")) as scratch:
        end = _classify_into(scratch, paths, model, start)
        with sharing(history) as database, schema.transaction(database):
            daemon, stream = station = _station(database, name)
            is_new = find_stream(database, *station) is None
            merged = merge(scratch, database, store.stream_id(database, daemon, stream))
    return Filed(f"{daemon}/{stream}", is_new, start, end, merged)


def _check(history: Path, name: str) -> None:
    """Refuse now, and without writing, what would otherwise be refused after hours of audio."""
    require_stream_name(name.rpartition("/")[2])
    require_writable(history)
    if history.exists() and history.stat().st_size:
        with store.open_history(history) as database:
            require_shareable(database, history)
            _station(database, name)


def _classify_into(scratch: sqlite3.Connection, paths: Sequence[Path], model: Model, start: float) -> float:
    """Make a history of the recordings alone, and return the time at which they end."""
    schema.upgrade(scratch)
    classifier, recorder, end = Classifier(model), Recorder(scratch), start
    for readings in _readings(paths, classifier):
        events = [
            Prediction(stream=_STREAM, time=start + each.position, position=each.position, state=each.state)
            for each in readings
        ]
        recorder.update(events)
        end = events[-1].time if events else end
        if end > time.time():  # it would take the place of live audio
            raise UsageError("the recording would end in the future; --at is the time at which it began")
    recorder.commit()
    with schema.transaction(scratch):
        stream = store.stream_id(scratch, "", _STREAM)
        heard = [Play.of(stream, _event(track, start, model)) for track in classifier.take_tracks()]
        plays.rewrite(scratch, [], heard)
        settle(scratch, stream, start, end, trackless=[(start, end)])
    return end


def _station(database: sqlite3.Connection, name: str) -> tuple[str, str]:
    """The daemon that has this stream; else the one that would most likely record it."""
    daemon, _, stream = name.rpartition("/")
    if daemon:
        return printable(daemon), stream
    known = database.execute("SELECT daemon, name FROM streams ORDER BY daemon").fetchall()
    owners = [daemon for daemon, its_stream in known if its_stream == stream]
    if len(owners) > 1:
        choices = " or ".join(f"{owner}/{stream}" for owner in owners)
        raise UsageError(f"several daemons have the stream {stream}; give --stream {choices}")
    daemons = set(owners) or {daemon for daemon, _ in known}
    return daemons.pop() if len(daemons) == 1 else socket.gethostname(), stream


def _readings(paths: Sequence[Path], classifier: Classifier) -> Iterator[list[Reading]]:
    yield from map(classifier.feed_hops, joined_hops(paths))
    yield classifier.finish()


def _event(track: HeardTrack, start: float, model: Model) -> Track:
    """What a daemon would have published."""
    started, ended = start + track.start, start + track.end
    return Track(
        stream=_STREAM, time=ended, position=track.end, started=started, ended=ended, model=model.name, **vars(track)
    )
