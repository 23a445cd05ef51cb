"""Telling a library that is filed by artist from one that is filed by genre."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from mutagen.id3 import TCON

from ...audio.tags import Tags
from ...common.genres import genre_key
from .clip import NOT_AN_ARTIST

_MAIN_SHARE = 0.75
_WELL_KNOWN = frozenset(map(genre_key, TCON.GENRES))


def artist_folders(files: Iterable[tuple[str, Tags]]) -> list[str]:
    """The folders that look like artists, if most do and there are genre tags to use instead.

    `files` has each file's top folder and its tags.
    """
    folders: defaultdict[str, list[Tags]] = defaultdict(list)
    for folder, tags in files:
        folders[folder].append(tags)
    tagged = {genre_key(tags.genre) for each in folders.values() for tags in each if tags.genre}
    if not tagged:
        return []
    doubtful = {name: each for name, each in folders.items() if genre_key(name) not in tagged | _WELL_KNOWN}
    named = {name for name, each in doubtful.items() if 2 * sum(_is_named(name, tags) for tags in each) >= len(each)}
    # Without a name to go by: folders of one artist at most, which the tags sort into far fewer genres.
    genres = {name: _main_genre(each) for name, each in doubtful.items() if _artist_count(each) <= 1}
    sizes = Counter(filter(None, genres.values()))
    finer = {name for name, genre in genres.items() if genre} if 1 < len(sizes) <= sizes.total() / 2 else set()
    return sorted(named | finer) if 2 * len(named | finer) > len(folders) else []


def is_one_genre(name: str, files: Sequence[tuple[str, Tags]]) -> bool:
    """Whether a folder of this name is named after a genre, while none of those in it is."""
    return bool(files) and genre_key(name) in _WELL_KNOWN and not any(genre_key(top) in _WELL_KNOWN for top, _ in files)


def named_after_artists(files: Sequence[tuple[str, Tags]]) -> bool:
    return 2 * sum(_is_named(folder, tags) for folder, tags in files) > len(files)


def tags_disagree(files: Sequence[tuple[str, Tags]]) -> bool:
    """Whether most files have a genre tag, and lie in a folder that is named after no genre."""
    known = {genre_key(tags.genre) for _, tags in files if tags.genre} | _WELL_KNOWN
    return 2 * sum(bool(tags.genre) and genre_key(folder) not in known for folder, tags in files) > len(files)


def _is_named(folder: str, tags: Tags) -> bool:
    """As in "Beatles, The", "Beatles - Help! (1965)", "Bach" for Johann Sebastian Bach, or "B" for either."""
    if folder.casefold() in NOT_AN_ARTIST:
        return True
    words = _words(folder)
    for artist in filter(None, map(_words, (tags.artist, tags.album_artist))):
        if len(folder) == 1 and any(word.startswith(folder.casefold()) for word in artist):
            return True
        if words and (set(artist) <= set(words) or words == artist[-1:] or "".join(words) == "".join(artist)):
            return True
    return False


def _words(name: str) -> list[str]:
    bare = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return [word for word in re.findall(r"[^\W_]+", bare.casefold()) if word not in ("the", "and")]


def _main_genre(files: Sequence[Tags]) -> str:
    counts = Counter(genre_key(tags.genre) for tags in files if tags.genre)
    return next((genre for genre, count in counts.items() if count >= _MAIN_SHARE * counts.total()), "")


def _artist_count(files: Sequence[Tags]) -> int:
    return len({tags.album_artist or tags.artist for tags in files} - {""})
