"""How training or teaching went, in plain words."""

from collections import Counter
from collections.abc import Container, Iterator

from ..common.text import printable
from .fit import Answers
from .teach import Taught

_MOST_GENRES, _MOST_CONFUSIONS, _MOST_FILES = 5, 5, 10
_WEAK = 0.6
# A file looks mislabelled if another genre scores at least this, and its own at most that.
_SURELY_ANOTHER, _HARDLY_ITS_OWN = 0.7, 0.1
_FEW_FILES = 50


def debrief_training(answers: Answers) -> str:
    if not answers.clips:
        return (
            "No files could be held out, so nothing was measured. `genred evaluate --model` scores it on other files."
        )
    right, total = sum(answers.right), len(answers.clips)
    lines = [f"Of {total} files, each held out from training in turn, it was right for {right} ({right / total:.0%})."]
    if total < _FEW_FILES:
        lines.append("So few files give only a rough figure.")
    counts = _right_by_genre(answers)
    weak = sorted((hits / size, genre) for genre, (hits, size) in counts.items() if hits < _WEAK * size)
    if weak:
        listed = (f"{genre} ({counts[genre][0]} of {counts[genre][1]})" for _, genre in weak[:_MOST_GENRES])
        lines.append(f"It is weakest on {', '.join(listed)}. More files, by more artists, help most.")
    return "\n".join(map(printable, (*lines, *_confusions(answers), *_mislabelled(answers))))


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
    if weak := [genre for genre, (hits, size) in sorted(new.items()) if hits < _WEAK * size]:
        lines.append(f"It will often miss other music of {', '.join(weak)}. More files, by more artists, help most.")
    if lost is None:
        lines.append(
            "The other genres were not measured, as the model holds no record of its training clips. "
            "A model that is trained now learns better, and tells."
        )
    else:
        lines.append(f"On the clips that were held out when the model was trained, it loses {100 * lost:.1f} points.")
    return "\n".join(map(printable, (*lines, *_confusions(after), *_mislabelled(after, unlearnt=weak))))


def _done(genre: str, before: Answers) -> str:
    return f"{'Corrected' if genre in before.labels else 'Added'} {genre}"


def _right_by_genre(answers: Answers) -> dict[str, tuple[int, int]]:
    """The number of each genre's clips that are right, and of all of them."""
    hits = Counter(clip.genre for clip, right in zip(answers.clips, answers.right, strict=True) if right)
    return {genre: (hits[genre], size) for genre, size in Counter(clip.genre for clip in answers.clips).items()}


def _confusions(answers: Answers) -> Iterator[str]:
    sizes = Counter(clip.genre for clip in answers.clips)
    pairs = zip(answers.clips, answers.genres, strict=True)
    mistakes = Counter((clip.genre, top) for clip, top in pairs if not clip.accepts(top))
    if mistakes:
        yield "It confuses:"
    for (genre, top), count in mistakes.most_common(_MOST_CONFUSIONS):
        yield f"  {genre} with {top}, in {count} of {sizes[genre]} files"


def _mislabelled(answers: Answers, unlearnt: Container[str] = ()) -> Iterator[str]:
    """In an `unlearnt` genre, a file that sounds like another shows only what the model thought before."""
    suspects = []
    for clip, top, scores in zip(answers.clips, answers.genres, answers.probabilities, strict=True):
        if clip.genre in unlearnt:
            continue
        own = scores[answers.labels.index(clip.genre)]
        if not clip.accepts(top) and scores.max() >= _SURELY_ANOTHER and own <= _HARDLY_ITS_OWN:
            suspects.append(
                (-scores.max(), f"  {clip.path}: labelled {clip.genre}, sounds like {top} ({scores.max():.0%})")
            )
    yield "These files may be mislabelled:" if suspects else "No file looks mislabelled."
    yield from (line for _, line in sorted(suspects)[:_MOST_FILES])
    if len(suspects) > _MOST_FILES:
        yield f"  and {len(suspects) - _MOST_FILES} more; `genred evaluate --report` lists the worst"
