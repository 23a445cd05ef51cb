"""The figures of an evaluation, as plain data. docs/evaluation.md defines each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from ...common.units import Array
from .evaluate import WINDOW_SECONDS, Evaluation

NO_SCORES = "(no scores)"
_CALIBRATION_BINS = 10
_MOST_MISTAKES = 20


def interval(right: int, count: int) -> list[float]:
    """Wilson's 95 % interval."""
    return [float(bound) for bound in binomtest(right, count).proportion_ci(method="wilson")]


def calibration_error(confidence: Array, right: Array) -> float:
    """How far confidence is from accuracy, averaged over ten equal-width bins by their number of clips."""
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def measure(evaluation: Evaluation) -> dict[str, Any]:
    outcomes = evaluation.outcomes
    first = np.array([outcome.clip.genre for outcome in outcomes])
    top = np.array([next(iter(outcome.ranking), NO_SCORES) for outcome in outcomes])
    right, scored = np.array([outcome.right for outcome in outcomes]), top != NO_SCORES
    # A clip that is taken for its second genre counts as a clip of that genre.
    truth = np.where(right, top, first)
    confidence = np.array([max(outcome.summary.scores.values(), default=0.0) for outcome in outcomes])
    named = np.array([bool(outcome.summary.genre) for outcome in outcomes])
    genres = sorted(set(truth.tolist()))
    columns = genres + sorted(set(top.tolist()) - set(genres))
    per_genre = _per_genre(genres, truth, top, confidence)
    mistakes = [index for index in np.argsort(-confidence) if scored[index] and not right[index]]
    return {
        "name": evaluation.name,
        "method": evaluation.method,
        "clips": len(outcomes),
        "right": int(right.sum()),
        "no_scores": int((~scored).sum()),
        "unreadable": [{"path": str(path), "error": fault} for path, fault in evaluation.unreadable.items()],
        "accuracy": float(right.mean()),
        "interval": interval(int(right.sum()), len(right)),
        "clips_with_also": sum(bool(outcome.clip.also) for outcome in outcomes),
        "accuracy_without_also": float(np.mean(top == first)),
        "top2_accuracy": _mean([any(map(outcome.clip.accepts, outcome.ranking[:2])) for outcome in outcomes]),
        "named": float(named.mean()),
        "accuracy_when_named": _mean(right[named]),
        "calibration_error": calibration_error(confidence[scored], right[scored]) if scored.any() else None,
        "mean": {
            key: _mean([row[key] for row in per_genre.values() if row[key] is not None])
            for key in ("accuracy", "precision", "recall", "f1", "confidence")
        },
        "per_genre": per_genre,
        "confusion": {
            "rows": genres,
            "columns": columns,
            # With a spare label, scikit-learn does not warn of a set that has only one.
            "counts": confusion_matrix(truth, top, labels=[*columns, ""])[: len(genres), :-1].tolist(),
        },
        "accuracy_by_window_seconds": {
            seconds: _mean(shares)
            for seconds in WINDOW_SECONDS
            if (shares := [outcome.windows[seconds] for outcome in outcomes if seconds in outcome.windows])
        },
        "learning_curve": evaluation.learning_curve,
        "confident_mistakes": [
            {
                "path": str(outcomes[i].clip.path),
                "genre": str(truth[i]),
                "taken_for": str(top[i]),
                "confidence": float(confidence[i]),
            }
            for i in mistakes[:_MOST_MISTAKES]
        ],
    }


def _per_genre(genres: list[str], truth: Array, top: Array, confidence: Array) -> dict[str, dict[str, Any]]:
    figures = precision_recall_fscore_support(truth, top, labels=genres, average=None, zero_division=0)
    return {
        genre: {
            "clips": int(count),
            "accuracy": _mean((truth == genre) == (top == genre)),
            "precision": float(precision),
            "recall": float(recall),
            "recall_interval": interval(round(recall * count), int(count)),
            "f1": float(f1),
            "confidence": _mean(confidence[top == genre]),
        }
        for genre, precision, recall, f1, count in zip(genres, *figures, strict=True)
    }


def _mean(values: Sequence[float] | Array) -> float | None:
    return float(np.mean(values)) if len(values) else None
