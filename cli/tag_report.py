"""What `tag` did or would do, as text."""

import sys
from collections import Counter

from ..common.text import printable
from ..library.tag_formats import UntaggableError
from ..library.tagging import Outcome
from .collection import buffer_output
from .running import note

_CHANGES_WIDTH = len("genre Easy Listening, bpm 120, energy 0.50, valence 0.50")


class TagReport:
    def __init__(self, *, write: bool) -> None:
        buffer_output()
        self._write = write
        self._changed = "tagged" if write else "to tag"
        self._counts = Counter({self._changed: 0})

    @property
    def has_failed(self) -> bool:
        return "failed" in self._counts

    def show(self, outcome: Outcome) -> None:
        if outcome.problem:
            kind = "skipped" if isinstance(outcome.problem, UntaggableError) else "failed"
            sys.stdout.flush()
            note(f"{kind} {outcome.name}: {outcome.problem}")
        else:
            kind = self._changed if outcome.changes else "unchanged"
            sys.stdout.write(printable(f"{_describe(outcome):<{_CHANGES_WIDTH}}  {outcome.name}") + "\n")
            if self._write and outcome.changes:
                sys.stdout.flush()
        self._counts[kind] += 1

    def show_totals(self) -> None:
        sys.stdout.flush()
        hint = "; nothing is written without --write" if self._counts["to tag"] else ""
        note(", ".join(f"{count} {kind}" for kind, count in self._counts.items()) + hint)


def _describe(outcome: Outcome) -> str:
    _, result, old, changes, _ = outcome
    assert result
    if result.state != "music":
        return f"no change: {result.state}"
    if not changes:
        return "no change"
    parts = [
        f"{field} {old[field]} -> {text}" if field in old else f"{field} {text}" for field, text in changes.items()
    ]
    if "genre" not in changes:
        parts.insert(0, f"keeps {old['genre']}" if "genre" in old else "no genre (unsure)")
    return ", ".join(parts)
