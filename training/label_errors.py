"""Finding clips that are probably mislabelled: those that a model which never saw them is sure are another genre."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .data.clip import Clip

Scores = Mapping[str, float]


class Suspect(NamedTuple):
    """`score` is the mean probability of the genre that the clip was `taken_for`, which `votes` models put first."""

    clip: Clip
    taken_for: str
    score: float
    votes: int


def find_suspects(
    scored: Iterable[tuple[Clip, Sequence[Scores]]], *, least_score: float, most_own_score: float = 1.0
) -> list[Suspect]:
    """The surest first, from each clip's held-out probabilities by one or more models.

    Most of the models must agree, so that one's quirk does not accuse a file.
    """
    suspects = []
    for clip, by_model in scored:
        means: Counter[str] = Counter()
        for scores in by_model:
            means.update({genre: score / len(by_model) for genre, score in scores.items()})
        ((top, score),) = means.most_common(1)
        votes = sum(max(scores, key=scores.__getitem__) == top for scores in by_model)
        is_sure = score >= least_score and means[clip.genre] <= most_own_score and 2 * votes > len(by_model)
        if is_sure and not clip.accepts(top):
            suspects.append(Suspect(clip, top, score, votes))
    return sorted(suspects, key=lambda suspect: -suspect.score)
