"""Genres' names: when one is given, and which spellings are the same."""

import re
import unicodedata
from functools import lru_cache

# No genre is named with a lower score, in a stream or in the history.
LEAST_CONFIDENCE = 0.3
# Only Latin accents are dropped: in other scripts, a combining mark makes another letter.
_LATIN_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_CENTURY = re.compile(r"^(?:19|20)(?=\d0s)")
# Abbreviations, and the misspellings in ID3v1's own list.
_VARIANTS = {
    "r&b": ("rb", "rhythm & blues"),
    "drum & bass": ("d&b", "drum bass", "drums & bass"),
    "rock & roll": ("rock roll",),
    "singer-songwriter": ("singer & songwriter",),
    "alternative rock": ("alt rock", "alternrock"),
    "progressive rock": ("prog rock",),
    "soundtrack": ("soundtracks",),
    "a cappella": ("a capella",),
    "avant-garde": ("avant gard",),
    "bebop": ("bebob",),
    "psychedelic": ("psychadelic",),
}


def _letters(name: str) -> str:
    text = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", name).casefold())
    text = re.sub("[&+]", "and", text)
    kept = "".join(each for each in text if each == "#" or unicodedata.category(each).startswith(("L", "M", "N", "So")))
    return _CENTURY.sub("", kept.replace("and", "n")) or text.strip()


_USUAL = {_letters(variant): _letters(usual) for usual, variants in _VARIANTS.items() for variant in variants}


@lru_cache(maxsize=4096)
def genre_key(name: str) -> str:
    """Equal for the spellings of one genre, such as "Hip-Hop" and "hiphop", or "R&B" and "R'n'B". Not for display."""
    letters = _letters(name)
    return _USUAL.get(letters, letters)
