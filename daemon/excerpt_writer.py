"""The thread that encodes and saves an engine's excerpts, so that the engine never waits for a disk."""

import io
import logging
import math
import threading
import time
from collections import deque
from typing import NamedTuple

import av
import numpy as np

from ..common.text import printable
from ..common.units import RATE
from ..errors import GenredError
from .excerpt_store import ExcerptStore
from .excerpter import Excerpt
from .internal_errors import log_internal_error
from .settings import KeepSettings

log = logging.getLogger(__name__)

MOST_WAITING = 64
# At lower rates the encoder cuts off treble that the models hear.
_BIT_RATE = 64_000
_LOG_SECONDS = 600.0
_STUCK_SECONDS, _LONGEST_DRAIN_SECONDS = 1.0, 10.0


class _Job(NamedTuple):
    """Without an excerpt, it only applies the settings."""

    settings: KeepSettings
    stream: str = ""
    title: str | None = None
    excerpt: Excerpt | None = None


def encode_mp3(excerpt: Excerpt, title: str | None) -> bytes:
    """MP3 is what every browser plays. With an artist's tag, training keeps that artist on one side of a split."""
    frame = av.AudioFrame.from_ndarray(np.concatenate(excerpt.hops)[None], format="s16p", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp3") as container:
        if title:
            artist, dash, song = printable(title).partition(" - ")
            container.metadata.update({"artist": artist, "title": song} if dash else {"title": artist})
        stream = container.add_stream("libmp3lame", RATE, layout="mono", format="s16p", bit_rate=_BIT_RATE)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return buffer.getvalue()


class ExcerptWriter:
    """An excerpt that cannot be saved is dropped, and the log says so at most every ten minutes."""

    def __init__(self) -> None:
        self._settings: KeepSettings | None = None
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._lost, self._logged_at = 0, -math.inf
        threading.Thread(target=self._work, name="excerpts", daemon=True).start()

    def configure(self, settings: KeepSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._queue(_Job(settings))

    def save(self, stream: str, title: str | None, excerpt: Excerpt) -> None:
        assert self._settings
        self._queue(_Job(self._settings, stream, title, excerpt))

    def drain(self) -> None:
        """Wait for what is queued, as long as the disk keeps taking it."""
        deadline = time.monotonic() + _LONGEST_DRAIN_SECONDS
        with self._changed:
            while self._jobs and time.monotonic() < deadline and self._changed.wait(_STUCK_SECONDS):
                pass

    def _queue(self, job: _Job) -> None:
        with self._changed:
            if len(self._jobs) >= MOST_WAITING:
                self._report(job, "the disk does not keep up")
            else:
                self._jobs.append(job)
                self._changed.notify_all()

    def _work(self) -> None:
        store = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
                job = self._jobs[0]
            if not store or store.settings != job.settings:
                store = ExcerptStore(job.settings)
            self._do(job, store)
            with self._changed:
                self._jobs.popleft()
                self._changed.notify_all()

    def _do(self, job: _Job, store: ExcerptStore) -> None:
        try:
            if job.excerpt:
                store.add(job.stream, job.excerpt.middle, encode_mp3(job.excerpt, job.title))
            else:
                store.enforce_limit()
        except (OSError, GenredError) as error:
            self._report(job, str(getattr(error.__cause__ or error, "strerror", error)).lower())
        except Exception as error:
            log_internal_error(error)

    def _report(self, job: _Job, cause: str) -> None:
        self._lost += bool(job.excerpt)
        if time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            log.warning("cannot keep excerpts in %s: %s; %d lost so far", job.settings.folder, cause, self._lost)
