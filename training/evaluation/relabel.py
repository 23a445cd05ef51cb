"""One list of the files that need a person's attention, from all the recipes together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ..data.clip import Clip
from ..label_errors import Scores, find_suspects
from .evaluate import Evaluation

_LEAST_SCORE = 0.5


def files_to_relabel(evaluations: Sequence[Evaluation]) -> list[dict[str, Any]]:
    """Each file once: copies whose genres conflict, files of no use, and then the likeliest wrong labels."""
    rows: dict[str, dict[str, Any]] = {}
    for row in (*_conflicts(evaluations), *_unusable(evaluations), *_suspects(evaluations)):
        rows[row["path"]] = row | rows.get(row["path"], {})
    return list(rows.values())


def _row(clip: Clip, problem: str, **details: object) -> dict[str, Any]:
    return {"path": str(clip.path), "genre": clip.genre, "problem": problem, **details}


def _conflicts(evaluations: Sequence[Evaluation]) -> Iterator[dict[str, Any]]:
    for same in (same for evaluation in evaluations for same in evaluation.conflicts):
        for clip in same:
            copies = [{"path": str(other.path), "genre": other.genre} for other in same if other.genre != clip.genre]
            yield _row(clip, "conflict", copies=copies)


def _unusable(evaluations: Sequence[Evaluation]) -> Iterator[dict[str, Any]]:
    for evaluation in evaluations:
        for clip, fault in evaluation.unusable.items():
            yield _row(clip, "unreadable" if clip.path in evaluation.unreadable else "no music", error=fault)


def _suspects(evaluations: Sequence[Evaluation]) -> Iterator[dict[str, Any]]:
    by_clip: defaultdict[Clip, list[Scores]] = defaultdict(list)
    for clip, summary, _ in (outcome for evaluation in evaluations for outcome in evaluation.outcomes):
        if summary and clip.genre in summary.scores:  # a saved model cannot judge a genre that it lacks
            by_clip[clip].append(summary.scores)
    for clip, taken_for, score, votes in find_suspects(by_clip.items(), least_score=_LEAST_SCORE):
        yield _row(clip, "suspect", taken_for=taken_for, confidence=score, recipes=votes)
