"""The warning for a `--genre` that can never match. A client learns a model's genres only from its scores."""

import logging
from collections.abc import Collection, Iterable
from typing import get_args

from ..common.genres import genre_key
from ..common.text import printable
from ..protocol import Health, State
from .board import Row

log = logging.getLogger(__name__)

DEAD = "dead"
_OTHER_LABELS = [*get_args(State), *(name for name in get_args(Health) if name not in ("connecting", "live"))]
_OTHER_LABELS += ["unknown", DEAD]
# Time for every stream to be heard of, and for one with another model to play some music.
_LEAST_SECONDS, _MOST_SECONDS = 2.0, 60.0


def _without(names: Iterable[str], labels: Iterable[str]) -> set[str]:
    keys = set(map(genre_key, labels))
    return {name for name in names if genre_key(name) not in keys}


class LabelCheck:
    """Warns once of each of the lower-case `names` that none of the streams' models gives, in any spelling."""

    def __init__(self, names: Collection[str]) -> None:
        self._unmatched = _without(names, _OTHER_LABELS)
        self._genres: set[str] = set()
        self._tags: set[str] = set()
        self._models: set[tuple[str, str]] = set()
        self._first_scores: float | None = None

    def update(self, rows: Iterable[Row], now: float) -> None:
        if not self._unmatched:
            return
        playing = [row for row in rows if row.health in ("connecting", "live")]
        for row in playing:
            if row.scores:
                self._genres.update(map(str.lower, row.scores))
                self._tags.update(map(str.lower, row.tags))
                self._models.add((row.daemon, row.model))
        self._unmatched = _without(self._unmatched, self._genres)
        if not self._genres:
            return
        if self._first_scores is None:
            self._first_scores = now
        all_heard = all((row.daemon, row.model) in self._models for row in playing)
        if now - self._first_scores >= (_LEAST_SECONDS if all_heard else _MOST_SECONDS):
            self._warn("no model" if all_heard else "no model that has heard music so far")

    def _warn(self, no_model: str) -> None:
        choices = printable(", ".join([*sorted(self._genres), *_OTHER_LABELS]))
        for name in sorted(self._unmatched):
            aside = ", which is a tag (see $GENRED_TAGS)" if name in self._tags else ""
            log.warning("--genre: %s gives %r%s; choose from %s", no_model, name, aside, choices)
        self._unmatched.clear()
