"""Finding the time in which a stream's music was surely in no track, from the daemon's count of tracks."""

from ...common.units import HOP_SECONDS
from ...protocol import FINISHED, Prediction, Status, Track
from .store import Stretch

# This long after music stops, the daemon has sent any track that the music was in.
_JUDGED_SECONDS = 30.0


class TracklessTime:
    """Follows one stream. All its music since `_since` had the number of the track that is to come."""

    def __init__(self) -> None:
        self._next_track: tuple[str, int | None] | None = None  # a run and a number, which an older daemon lacks
        self._since: float | None = None
        self._music_position = 0.0

    def update(self, event: Prediction | Status | Track) -> Stretch | None:
        """The stretch that this event shows to be trackless, if any."""
        since = self._since
        if isinstance(event, Prediction):
            if event.state == "music":
                if since is None or self._next_track != (event.run, event.track):
                    self._next_track, self._since = (event.run, event.track), event.time - HOP_SECONDS
                self._music_position = event.position
        elif isinstance(event, Track):
            was_next = self._next_track == (event.run, event.track)
            self._next_track, self._since = (event.run, event.track + 1), event.ended
            if was_next and since is not None and since < event.started:
                return since, event.started
        elif not event.listening:  # the track that was playing is lost with its worker
            self._since = None
        elif since is not None and self._next_track == (event.run, event.tracks + 1):
            has_stopped = event.state != "music" and event.position >= self._music_position + _JUDGED_SECONDS
            if has_stopped or event.health in FINISHED:
                self._since = None
                return since, event.time
        return None
