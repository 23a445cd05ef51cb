"""What `genred train` tells the user afterwards: held-out accuracy, weak genres, confusions and doubtful labels."""

from collections import Counter
from collections.abc import Container, Iterator

from ..common.text import printable
from .fit import Predictions
from .label_errors import find_suspects
from .teach import Taught

_MOST_GENRES, _MOST_CONFUSIONS, _MOST_FILES = 5, 5, 10
_WEAK_RECALL = 0.6
# Stricter than `evaluate`'s list of mislabelled files, since nobody asked for this one.
_LEAST_OTHER_SCORE, _MOST_OWN_SCORE = 0.7, 0.1
_FEW_FILES = 50


def debrief_training(predictions: Predictions) -> str:
    if not predictions.clips:
        return (
            "No files could be held out, so nothing was measured. `genred evaluate --model` scores it on other files."
        )
    right, total = sum(predictions.right), len(predictions.clips)
    lines = [f"In cross-validation, it was right for {right} of {total} files ({right / total:.0%})."]
    if total < _FEW_FILES:
        lines.append("So few files give only a rough figure.")
    counts = _right_by_genre(predictions)
    weak = sorted((hits / size, genre) for genre, (hits, size) in counts.items() if hits < _WEAK_RECALL * size)
    if weak:
        listed = (f"{genre} ({counts[genre][0]} of {counts[genre][1]})" for _, genre in weak[:_MOST_GENRES])
        lines.append(f"It is weakest on {', '.join(listed)}. More files, by more artists, help most.")
    return "\n".join(map(printable, (*lines, *_confusions(predictions), *_mislabelled(predictions))))


def debrief_teaching(taught: Taught) -> str:
    _, _, before, after, lost = taught
    old, new = _right_by_genre(before), _right_by_genre(after)
    lines = []
    for genre in taught.genres:
        if genre not in new:
            lines.append(f"{_done(genre, before)}. It was not measured: that takes two files, by different artists.")
            continue
        mistaken = Counter(top for clip, top in zip(before.clips, before.genres, strict=True) if clip.genre == genre)
        earlier = ", ".join(f"{top} ({count})" for top, count in mistaken.most_common(3))
        earlier = f"{old[genre][0]} were" if genre in before.labels else f"they were taken for {earlier}"
        hits, size = new[genre]
        lines.append(f"{_done(genre, before)}: {hits} of its {size} files are right when held out. Before, {earlier}.")
    if weak := [genre for genre, (hits, size) in sorted(new.items()) if hits < _WEAK_RECALL * size]:
        lines.append(f"It will often miss other music of {', '.join(weak)}. More files, by more artists, help most.")
    if lost is None:
        lines.append(
            "The other genres were not measured, as the model holds no record of its training clips. "
            "A model that is trained now learns better, and tells."
        )
    else:
        lines.append(f"Accuracy on the other genres falls by {100 * lost:.1f} points, on held-out training clips.")
    return "\n".join(map(printable, (*lines, *_confusions(after), *_mislabelled(after, unlearnt=weak))))


def _done(genre: str, before: Predictions) -> str:
    return f"{'Corrected' if genre in before.labels else 'Added'} {genre}"


def _right_by_genre(predictions: Predictions) -> dict[str, tuple[int, int]]:
    """The number of each genre's clips that are right, and of all of them."""
    hits = Counter(clip.genre for clip, right in zip(predictions.clips, predictions.right, strict=True) if right)
    return {genre: (hits[genre], size) for genre, size in Counter(clip.genre for clip in predictions.clips).items()}


def _confusions(predictions: Predictions) -> Iterator[str]:
    sizes = Counter(clip.genre for clip in predictions.clips)
    pairs = zip(predictions.clips, predictions.genres, strict=True)
    mistakes = Counter((clip.genre, top) for clip, top in pairs if not clip.accepts(top))
    if mistakes:
        yield "It confuses:"
    for (genre, top), count in mistakes.most_common(_MOST_CONFUSIONS):
        yield f"  {genre} with {top}, in {count} of {sizes[genre]} files"


def _mislabelled(predictions: Predictions, unlearnt: Container[str] = ()) -> Iterator[str]:
    """In an `unlearnt` genre, a file that sounds like another shows only what the model thought before."""
    scored = (
        (clip, [dict(zip(predictions.labels, scores, strict=True))])
        for clip, scores in zip(predictions.clips, predictions.probabilities.tolist(), strict=True)
        if clip.genre not in unlearnt
    )
    suspects = find_suspects(scored, least_score=_LEAST_OTHER_SCORE, most_own_score=_MOST_OWN_SCORE)
    yield "These files may be mislabelled:" if suspects else "No file looks mislabelled."
    for clip, taken_for, score, _ in suspects[:_MOST_FILES]:
        yield f"  {clip.path}: labelled {clip.genre}, sounds like {taken_for} ({score:.0%})"
    if len(suspects) > _MOST_FILES:
        yield f"  and {len(suspects) - _MOST_FILES} more; `genred evaluate --report` lists the worst"
