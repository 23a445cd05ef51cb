"""What the page shows of each stream: its current state, and a ribbon, which is a timeline of its labels."""

import secrets
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from ...common.text import heard_as
from ...protocol import to_map
from ..board import Board, Key, Row
from ..colours import Palette
from ..history import queries
from ..notices import Message

RIBBON_SECONDS = 600
_MOST_RIBBON_PARTS = 300

Ribbon = list[tuple[float, str]]
"""The start and the label of each part, which lasts until the next."""


def _ribbon_label(row: Row) -> str:
    if row.state:
        return queries.label_name((row.state, row.genre or ""))
    return "outage" if row.health in ("stalled", "failed") and row.listening else "unknown"


class Cards:
    """Ribbons go by this machine's clock. Updates are numbered, so that each page can ask for what it lacks."""

    def __init__(self, palette: Palette) -> None:
        self.board = Board()
        self._palette = palette
        self._ribbons: dict[Key, deque[tuple[float, str]]] = {}
        self._update = 0
        self._row_updates: dict[Key, int] = {}
        self._ribbon_updates: dict[Key, int] = {}
        # A new one after each removal, so that a page from before it, or from another server, starts afresh.
        self._epoch = secrets.token_hex(4)

    def update(self, messages: Sequence[Message]) -> None:
        now = round(time.time(), 1)
        self._update += 1
        for key in self.board.update(messages):
            if not (row := self.board.rows.get(key)):
                self._forget(key)
                continue
            self._row_updates[key] = self._update
            ribbon = self._ribbons.get(key) or self._ribbons.setdefault(key, deque(maxlen=_MOST_RIBBON_PARTS))
            if not ribbon or ribbon[-1][1] != _ribbon_label(row):
                ribbon.append((now, _ribbon_label(row)))
                self._ribbon_updates[key] = self._update
                while len(ribbon) > 1 and ribbon[1][0] < now - RIBBON_SECONDS:
                    ribbon.popleft()

    def _forget(self, key: Key) -> None:
        for by_key in (self._ribbons, self._row_updates, self._ribbon_updates):
            by_key.pop(key, None)
        self._epoch = secrets.token_hex(4)

    def state(self) -> dict[str, Any]:
        rows = [row for _, row in sorted(self.board.rows.items())]
        streams = [vars(row) | {"last_track": row.last_track and to_map(row.last_track)} for row in rows]
        return {"quiet": sorted(self.board.quiet), "streams": streams}

    def since(self, version: str) -> dict[str, Any]:
        """The cards that have changed since the answer with this `version`; or else all, marked `whole`."""
        epoch, _, number = version.partition("-")
        seen = int(number) if epoch == self._epoch and number.isdecimal() and len(number) < 20 else 0
        cards = [self._card(key, seen) for key, update in self._row_updates.items() if update > seen]
        labels = {genre for card in cards for genre, _ in card["scores"]}
        labels.update(label for card in cards for _, label in card.get("ribbon", ()))
        return {
            "version": f"{self._epoch}-{self._update}",
            "whole": not seen,
            "now": time.time(),
            "quiet": sorted(self.board.quiet),
            "cards": cards,
            "colours": self._palette.colours(labels),
        }

    def _card(self, key: Key, seen: int) -> dict[str, Any]:
        row = self.board.rows[key]
        scores = sorted(row.scores.items(), key=lambda item: -item[1])[:3]
        card = vars(row) | {"scores": [(genre, round(score, 2)) for genre, score in scores], "tags": list(row.tags)}
        card["heard"] = row.state and heard_as(row.state, row.genre)
        del card["last_track"]
        if self._ribbon_updates[key] > seen:
            card["ribbon"] = list(self._ribbons[key])
        return card
