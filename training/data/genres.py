"""Giving a library one spelling a genre."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...common.genres import genre_key
from .clip import Clip


def respell(clips: Sequence[Clip], labels: Iterable[str] = ()) -> list[Clip]:
    """The clips with one spelling a genre: that of `labels`, such as a model's, or else their commonest."""
    counts = Counter(clip.genre for clip in clips)
    spellings = {genre_key(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    spellings |= {genre_key(label): label for label in labels}

    def spell(name: str) -> str:
        return name and spellings.get(genre_key(name), name)

    def respelt(clip: Clip) -> Clip:
        genre, also = spell(clip.genre), spell(clip.also)
        return replace(clip, genre=genre, also="" if also == genre else also, further=tuple(map(spell, clip.further)))

    return list(map(respelt, clips))
