"""One stream inside an engine: its health, and its readings as events."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from ..common.units import HOP_SECONDS
from ..models.gate import GateDecision
from ..models.listener import Ended, Listener
from ..models.listening import Listening, Reading
from ..models.model import Model
from ..models.tracks.marks import Cue
from ..protocol import FINISHED, Change, Cut, Event, Health, Prediction, State, Status, Track
from .clock import AudioClock, Stamp
from .excerpter import Excerpt, Excerpter
from .inlet import LONGEST_WAIT_SECONDS, SEGMENTS_FROM_EDGE, Inlet, QueuedHop
from .settings import StreamSettings

STATUS_SECONDS = 4.0
_NOTICE_SECONDS = 10.0
# A station that is a little slow misses audio only now and then, and its detail should not flicker.
_RECURRING_NOTICE_SECONDS = 40.0
# One lost HLS segment is only counted. A second one this soon is a fault of the station.
_LOSS_MEMORY_SECONDS = 60.0
# A track outlasts a quick reconnection, or it would count as two plays.
_LONGEST_OUTAGE_IN_A_TRACK = 15.0

SaveExcerpt: TypeAlias = Callable[[str, str | None, Excerpt], None]
"""Takes a stream's name, a track's title and its excerpt, and does not wait."""


class StampedHop(NamedTuple):
    hop: QueuedHop
    stamp: Stamp
    cue: Cue


def interruption(last: Status, detail: str) -> list[Event]:
    """What to publish for a stream whose engine is gone."""
    if last.health in ("ended", "failed"):
        return []
    status = replace(last, time=time.time(), health="stalled", detail=detail, listening=False, state=None, genre=None)
    previous = {"state": last.state, "genre": last.genre}
    change = Change(stream=last.stream, time=status.time, position=last.position, previous=previous)
    return [change, status] if last.state else [status]


class Stream:
    """Appends its events to `outbox`. Health follows samples, whatever the source's socket or device says."""

    def __init__(
        self, settings: StreamSettings, model: Model, inlet: Inlet, outbox: list[Event], resume: Status | None = None
    ) -> None:
        self.settings = settings
        self.inlet = inlet
        self.listener = Listener(model, settings.listening, first_track=resume.tracks + 1 if resume else 1)
        self.health: Health = "connecting"
        self._outbox = outbox
        self._detail = ""
        self._verdict: tuple[State | None, str | None] | None = None
        self._hops = self._tracks = 0
        self._shed = 0.0
        self._dropped_before = 0.0
        self._lag = 0.0
        self._heard_at = time.monotonic()
        self._clock = AudioClock()
        self._missing = 0.0
        self._dropped_at = self._missing_until = self._lost_at = -math.inf
        self._listening, self._stopping = True, False
        self._excerpter: Excerpter | None = None
        self._save_excerpt: SaveExcerpt | None = None
        if resume:
            self._hops, self._tracks, self._verdict = resume.hops, resume.tracks, (None, None)
            self._shed = self._dropped_before = resume.dropped
            self._missing = resume.missing
            self.health, self._detail, self._listening = resume.health, resume.detail, resume.listening
            inlet.reconnects += resume.reconnects + (not self.finished)
            inlet.errors += resume.errors
        self._publish_status()

    @property
    def finished(self) -> bool:
        return self.health in FINISHED

    @property
    def dropped(self) -> float:
        return self._shed + self.inlet.dropped

    @property
    def position(self) -> float:
        return self._hops * HOP_SECONDS + self.dropped

    def take(self, most: int, now: float) -> list[StampedHop]:
        """The next hops that follow on from one another and can be timed. Live audio that waited too long is shed."""
        inlet = self.inlet
        # HLS opens with several segments at once, which is no overload.
        longest_wait = LONGEST_WAIT_SECONDS + SEGMENTS_FROM_EDGE * inlet.segment_seconds
        while inlet.live and inlet.queue and now - inlet.queue[0].arrived > longest_wait:
            self._shed += HOP_SECONDS * len(inlet.take(1))
            self._clock.skip(HOP_SECONDS)
            self.listener.note_gap()
        queue = list(inlet.queue)
        count = min(most, len(queue))
        count = next((index for index in range(1, count) if queue[index].after_gap), count)
        stamps = self._clock.stamp(
            queue, count, segment_seconds=inlet.segment_seconds, now=math.inf if inlet.is_over else now
        )
        if stamps and queue[0].after_gap:
            self.listener.note_gap()
        wall_clock_offset, position = time.time() - time.monotonic(), self.position
        return [
            StampedHop(hop, stamp, Cue(position + count * HOP_SECONDS, stamp.time + wall_clock_offset, hop.title))
            for count, (hop, stamp) in enumerate(zip(inlet.take(len(stamps)), stamps, strict=True), start=1)
        ]

    def allow_for_suspension(self, seconds: float) -> None:
        """The engine did not run for this long, which says nothing about the source."""
        self._heard_at += seconds
        self._clock.skip(seconds)

    def configure(self, settings: StreamSettings, model: Model) -> None:
        if model is not self.listener.model or settings.listening != self.settings.listening:
            self._start_afresh(model, settings.listening, "end")
        self.settings = settings

    def change_inlet(self, inlet: Inlet) -> None:
        """Listen to another source. The position and the counters go on."""
        self._start_afresh(self.listener.model, self.settings.listening, "end")
        self._shed += self.inlet.dropped
        inlet.reconnects, inlet.errors = self.inlet.reconnects, self.inlet.errors
        self.inlet, self._heard_at, self._clock = inlet, time.monotonic(), AudioClock()
        self._set_health("connecting")

    def keep_excerpts(self, save: SaveExcerpt | None) -> None:
        self._save_excerpt = save
        self._excerpter = (self._excerpter or Excerpter()) if save else None

    def hold_audio(self, hops: list[StampedHop], decisions: list[GateDecision]) -> None:
        """Call this before `hear`, which may end a track."""
        if self._excerpter:
            for (hop, _, cue), decision in zip(hops, decisions, strict=True):
                self._excerpter.hear(hop.audio, decision, cue, after_gap=bool(hop.after_gap))

    def hear(self, hops: list[StampedHop], readings: list[Reading]) -> None:
        now = self._heard_at = time.monotonic()
        self._lag = now - hops[-1].hop.arrived
        for _, stamp, _ in hops:
            if stamp.lost or stamp.pause:
                self._note_missing(stamp, now)
        if self.health != "live":
            self._set_health("live")
        ended, first = self.listener.ended, self.listener.hops - len(hops) + 1
        for count, ((hop, stamp, cue), reading) in enumerate(zip(hops, readings, strict=True), start=first):
            self._hops += 1
            while ended and ended[0].hops <= count:
                self._publish_track(ended.pop(0))
            fields: dict[str, Any] = {
                "stream": self.settings.name,
                "time": cue.time,
                "position": self.position,
                "state": reading.state,
                "genre": reading.genre,
                "confidence": reading.confidence,
                "scores": reading.scores,
                "tags": reading.tags,
                "tempo": reading.tempo,
                "energy": reading.energy,
                "valence": reading.valence,
                "level_db": round(reading.level_db, 1),
                "model": self.listener.model.name,
                "title": hop.title,
                "track": reading.track,
                "gap": round(stamp.lost + stamp.pause, 3),
            }
            self._outbox.append(Prediction(**fields))
            if self._verdict != (reading.state, reading.genre):
                self._publish_change(Change(**fields))
        if self._excerpter:
            start = self.listener.segmenter.start
            self._excerpter.release(start.cue.position if start else None)

    def check(self, now: float) -> None:
        """Bring the health up to date, and repeat the status when it is due."""
        inlet = self.inlet
        outcome, fault = inlet.outcome, inlet.fault  # read before the queue, which the source fills first
        if self.dropped > self._dropped_before:
            self._dropped_before, self._dropped_at = self.dropped, now
        if not (inlet.queue or self.finished):
            if outcome:
                self._set_health(outcome, fault)
            elif fault or now - self._heard_at > inlet.patience:
                self._set_health("stalled", fault or "no audio is arriving")
        if self.health == "live":
            self._set_health("live", self._trouble(now))
        elif self.listener.hops and now > self._heard_at + _LONGEST_OUTAGE_IN_A_TRACK and not inlet.queue:
            self._start_afresh(self.listener.model, self.settings.listening, "outage")
        if now > self._status_due:
            self._publish_status()

    def stop(self, health: Health) -> None:
        self.inlet.close()
        if health == "removed" or not self.finished:
            self._stopping = health == "ended"
            self._set_health(health)

    def _start_afresh(self, model: Model, listening: Listening, cut: Cut) -> None:
        self.listener.finish(cut)
        for ended in self.listener.ended:
            self._publish_track(ended)
        self.listener = Listener(model, listening, first_track=self.listener.segmenter.number)

    def _trouble(self, now: float) -> str:
        if now < self._dropped_at + _NOTICE_SECONDS:
            return "falling behind: dropping the oldest audio"
        return "audio is missing: the source sends less than real time" if now < self._missing_until else ""

    def _note_missing(self, stamp: Stamp, now: float) -> None:
        self._missing += stamp.lost + stamp.pause
        if self.health == "live" and (stamp.pause or now < self._lost_at + _LOSS_MEMORY_SECONDS):
            has_recurred = now < self._missing_until + _LOSS_MEMORY_SECONDS
            self._missing_until = now + (_RECURRING_NOTICE_SECONDS if has_recurred else _NOTICE_SECONDS)
        if stamp.lost:
            self._lost_at = now

    def _set_health(self, health: Health, detail: str = "") -> None:
        if (health, detail) == (self.health, self._detail):
            return
        if health in FINISHED:
            self._start_afresh(self.listener.model, self.settings.listening, "end")
        if self.health == "live" != health:
            self.listener.note_gap()
            self._lag = 0.0
            model = self.listener.model.name
            self._publish_change(
                Change(stream=self.settings.name, time=time.time(), position=self.position, model=model)
            )
        self.health, self._detail, self._listening = health, detail, True
        self._publish_status()

    def _publish_change(self, change: Change) -> None:
        if self._verdict:
            change.previous = {"state": self._verdict[0], "genre": self._verdict[1]}
        self._verdict = change.state, change.genre
        self._outbox.append(change)

    def _publish_track(self, ended: Ended) -> None:
        assert ended.started is not None
        assert ended.ended is not None
        self._tracks = ended.track.track
        excerpt = self._excerpter.excerpt(ended.track.start, ended.track.end) if self._excerpter else None
        if excerpt and self._save_excerpt:
            self._save_excerpt(self.settings.name, ended.track.title, excerpt)
        self._outbox.append(
            Track(
                stream=self.settings.name,
                time=time.time(),
                position=self.position,
                state="music",
                started=ended.started,
                ended=ended.ended,
                model=self.listener.model.name,
                **vars(ended.track),
            )
        )

    def _publish_status(self) -> None:
        self._status_due = time.monotonic() + STATUS_SECONDS
        state, genre = self._verdict or (None, None)
        self._outbox.append(
            Status(
                stream=self.settings.name,
                time=time.time(),
                position=self.position,
                state=state,
                genre=genre,
                health=self.health,
                detail=self._detail,
                hops=self._hops,
                tracks=self._tracks,
                dropped=round(self.dropped, 3),
                missing=round(self._missing, 3),
                listening=self._listening,
                stopping=self._stopping,
                reconnects=self.inlet.reconnects,
                errors=self.inlet.errors,
                lag=round(self._lag, 3),
            )
        )
