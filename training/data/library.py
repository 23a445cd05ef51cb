"""Labelled music, from genre folders, tags or manifests."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...audio.container import read_tags
from ...audio.folders import audio_files
from ...errors import UsageError
from ...models.artifact import MOST_LABELS
from ..workers import Workers
from .clip import Clip, plain_name
from .manifest import read_manifest

FEWEST_CLIPS = 2
LONGEST_GENRE = 100
_NOT_AN_ARTIST = {"unknown", "unknown artist", "various", "various artists", "va", "n/a"}


def read_library(sources: Iterable[Path], workers: Workers, *, genre_from_tags: bool = False) -> list[Clip]:
    """Every clip of some folders and manifests. A file that two of them give the same label is taken once."""
    clips: dict[tuple[str, str], Clip] = {}
    for source in map(Path.absolute, sources) if workers.cluster else sources:
        if not source.exists():
            raise UsageError(f"{source} does not exist; give a folder of genre folders, or a manifest CSV")
        for clip in _read_folder(source, workers, genre_from_tags) if source.is_dir() else read_manifest(source):
            if len(clip.genre) > LONGEST_GENRE:
                raise UsageError(f"the genre of {clip.path} is longer than {LONGEST_GENRE} characters; shorten it")
            first = clips.setdefault((os.path.realpath(clip.path), clip.genre), clip)
            if first.split and clip.split and first.split != clip.split:
                raise UsageError(f"{clip.path} is listed in both {first.split} and {clip.split}; keep one")
    if not any(clip.path.exists() for clip in clips.values()):
        raise UsageError(
            f"none of the listed files exists, such as {next(iter(clips.values())).path}; correct the paths"
        )
    return [replace(clip, artist="") if clip.artist in _NOT_AN_ARTIST else clip for clip in clips.values()]


def for_training(clips: Iterable[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.split not in ("test", "excluded")]


def require_genres(clips: Sequence[Clip], *, fewest: int = FEWEST_CLIPS, expected: Iterable[str] = ()) -> list[str]:
    """The sorted genres, provided that they can be learnt. `expected` names those that must not have vanished."""
    counts = Counter(dict.fromkeys(expected, 0))
    counts.update(clip.genre for clip in clips)
    if len(counts) < 2:
        found = f"only {next(iter(counts))!r}" if counts else "none"
        raise UsageError(f"training needs at least two genres, and found {found}; give a folder of genre folders")
    if len(counts) > MOST_LABELS:
        raise UsageError(f"a model holds at most {MOST_LABELS} genres, and the data has {len(counts)}")
    if small := [f"{genre!r} has {count}" for genre, count in sorted(counts.items()) if count < fewest]:
        raise UsageError(
            f"each genre needs at least {fewest} usable files, but {', '.join(small)}; add more or move them"
        )
    return sorted(counts)


def report_unknown_second_genres(clips: Iterable[Clip], genres: Iterable[str], workers: Workers) -> None:
    if unknown := sorted({clip.also for clip in clips} - {"", *genres}):
        workers.report(f"ignored in the column also, as they are not among the genres: {', '.join(map(repr, unknown))}")


def _read_folder(folder: Path, workers: Workers, genre_from_tags: bool) -> list[Clip]:
    paths = list(audio_files(folder))
    clips, unlabelled = [], []
    for path, tags in zip(paths, workers.map(read_tags, paths, "Reading tags", light=True), strict=True):
        folders = path.relative_to(folder).parts[:-1]
        artist = tags.get("artist") or tags.get("album_artist") or ""
        if genre_from_tags:
            genre = re.split("[;\0]", tags.get("genre", ""))[0]
        else:
            genre, artist = "".join(folders[:1]), artist or "".join(folders[1:2])
        if plain_name(genre):
            clips.append(Clip(path, plain_name(genre), plain_name(artist)))
        else:
            unlabelled.append(path)
    reason = "it has no genre tag" if genre_from_tags else "it is not in a genre folder"
    if not clips:
        cure = (
            "tag the files" if genre_from_tags else "put the files in a folder for each genre, or use --genre-from-tags"
        )
        raise UsageError(f"{folder} holds no labelled audio; {cure}")
    for path in unlabelled:
        workers.report(f"skipped {path}: {reason}")
    return clips
