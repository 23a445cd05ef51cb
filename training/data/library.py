"""Labelled music, from genre folders, tags, playlists or manifests."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...audio.folders import audio_files, is_hidden
from ...audio.tags import Tags, read_tags
from ...common.blocks import in_blocks
from ...common.genres import genre_key
from ...common.pages import counted
from ...errors import UsageError
from ...models.artifact import MOST_LABELS
from ..workers import Workers
from .artist_folders import artist_folders, is_one_genre, named_after_artists, tags_disagree
from .clip import NOT_AN_ARTIST, Clip, plain_name
from .genres import respell
from .manifest import read_manifest
from .playlists import is_playlist, playlists_in, read_playlist, share_genres

FEWEST_CLIPS = 2
LONGEST_GENRE = 100
_MOST_NAMED = 3
_TAGS_A_TASK = 200
_AUDIO_SUFFIXES = (
    ".mp3",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".m4a",
    ".aac",
    ".wav",
    ".aif",
    ".aiff",
    ".wma",
    ".ape",
    ".wv",
)


def read_library(sources: Iterable[Path], workers: Workers, *, genre_from_tags: bool | None = None) -> list[Clip]:
    """Every clip of some folders, playlists and manifests, with one spelling a genre.

    A file that two of them give the same label is taken once. A folder's genres are its subfolders, unless
    `genre_from_tags`. While that is None, subfolders that look like artists are refused.
    """
    clips: list[Clip] = []
    playlists: list[Path] = []
    filed: list[tuple[Path, Clip]] = []
    for source in map(Path.absolute, sources) if workers.cluster else sources:
        if not source.exists():
            raise UsageError(f"{source} does not exist; give a folder of genre folders, playlists or a manifest CSV")
        if not source.is_dir():
            if is_playlist(source):
                playlists.append(source)
            elif source.suffix.lower() in _AUDIO_SUFFIXES:
                clips.append(_read_file(source, genre_from_tags))
            else:
                clips += read_manifest(source)
        elif found := _read_folder(source, workers, genre_from_tags):
            clips += found
            filed += [(source, clip) for clip in found]
        else:
            playlists += playlists_in(source)
    linked = _linked_from_other_genres(filed, workers)
    clips = [clip for clip in clips if clip not in linked]
    listed = _read_playlists(playlists, workers)
    _report_spellings(clips + listed, workers)
    spelt = respell(clips + listed)
    clips = _without_repeats(spelt[: len(clips)] + share_genres(spelt[len(clips) :]))
    if not clips:
        raise UsageError("the playlists name no files; add tracks to them")
    if not any(os.path.exists(clip.path) for clip in clips):
        raise UsageError(f"none of the listed files exists, such as {clips[0].path}; correct the paths")
    return [replace(clip, artist="") if clip.artist in NOT_AN_ARTIST else clip for clip in clips]


def for_training(clips: Iterable[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.split not in ("test", "excluded")]


def leave_out_small_genres(
    clips: Sequence[Clip], workers: Workers, *, fewest: int = FEWEST_CLIPS, expected: Iterable[str] = ()
) -> list[Clip]:
    """The clips of the genres that have enough. The others are reported, as are `expected` ones with none left."""
    files: dict[str, list[Path]] = {genre: [] for genre in expected}
    for clip in clips:
        files.setdefault(clip.genre, []).append(clip.path)
    for genre, paths in sorted(files.items()):
        if len(paths) < fewest:
            needed = counted(fewest, "usable file")
            has = f"only {', '.join(map(str, paths))}" if paths else "none"
            workers.report(f"left out the genre {genre!r}: it needs {needed}, and has {has}")
    return [clip for clip in clips if len(files[clip.genre]) >= fewest]


def learnable(clips: Sequence[Clip], workers: Workers, *, expected: Iterable[str] = ()) -> list[Clip]:
    """`leave_out_small_genres`, provided that what remains can make a model."""
    expected = list(expected)
    require_genres(clips, expected=expected)
    return leave_out_small_genres(clips, workers, expected=expected)


def require_genres(clips: Sequence[Clip], *, fewest: int = FEWEST_CLIPS, expected: Iterable[str] = ()) -> None:
    """Refuse clips that cannot make a model."""
    counts = Counter(dict.fromkeys(expected, 0))
    counts.update(clip.genre for clip in clips)
    genres = sorted(genre for genre, count in counts.items() if count >= fewest)
    if len(counts) < 2:
        found = f"only {next(iter(counts))!r}" if counts else "none"
        raise UsageError(
            f"training needs at least two genres, and found {found}; "
            "give a folder of genre folders or a playlist for each genre, or use --genre-from-tags"
        )
    if len(genres) < 2:
        small = [f"{genre!r} has {count}" for genre, count in sorted(counts.items()) if count < fewest]
        raise UsageError(f"training needs two genres of at least {fewest} usable files, but {_some(small)}; add more")
    if len(genres) > MOST_LABELS:
        raise UsageError(f"a model holds at most {MOST_LABELS} genres, and the data has {len(genres)}")


def report_unknown_second_genres(clips: Iterable[Clip], genres: Iterable[str], workers: Workers) -> None:
    if unknown := sorted({clip.also for clip in clips} - {"", *genres}):
        workers.report(f"ignored as second genres, as they are not among the genres: {', '.join(map(repr, unknown))}")


def _read_file(path: Path, genre_from_tags: bool | None) -> Clip:
    tags = read_tags(path)
    if not (genre_from_tags and tags.genre):
        by_tag = f", or add --genre-from-tags to take it as {tags.genre!r}" if tags.genre else ""
        raise UsageError(
            f"{path} needs a genre; put it in a folder named after one and give the folder above that{by_tag}"
        )
    return Clip(path, plain_name(tags.genre), plain_name(tags.artist or tags.album_artist))


def _read_folder(folder: Path, workers: Workers, genre_from_tags: bool | None) -> list[Clip]:
    """No clips if its playlists are all the labels that it has."""

    def report_link(link: Path, listed: Path) -> None:
        if not genre_from_tags and link.relative_to(folder).parts[:1] != listed.relative_to(folder).parts[:1]:
            workers.report(f"not followed: the link {link}, since its files belong to {listed}")

    paths = list(audio_files(folder, report_link))
    below = [path.parts[len(folder.parts) : -1] for path in paths]
    if not (paths if genre_from_tags else any(below)) and playlists_in(folder):
        return []
    all_tags = _tags_of(paths, workers)
    if genre_from_tags is None:
        filed = [(folders[0], tags) for folders, tags in zip(below, all_tags, strict=True) if folders]
        _question_folders(folder, filed, workers)
    clips, unlabelled = [], []
    for path, folders, tags in zip(paths, below, all_tags, strict=True):
        artist = tags.artist or tags.album_artist
        if genre_from_tags:
            genre = tags.genre if len(tags.genre) <= LONGEST_GENRE else ""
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
        if paths and not genre_from_tags:
            cure += f"; if {folder.resolve().name!r} is their genre, give the folder above it"
        raise UsageError(f"{folder} holds no labelled audio; {cure}")
    for path in unlabelled:
        workers.report(f"skipped {path}: {reason}")
    if not genre_from_tags:
        for name in sorted(set(next(os.walk(folder))[1]) - {folders[0] for folders in below if folders}):
            if not (is_hidden(name, is_folder=True) or (folder / name).is_symlink()):
                workers.report(f"left out the folder {folder / name}: it has no audio of its own")
    return clips


def _question_folders(folder: Path, files: Sequence[tuple[str, Tags]], workers: Workers) -> None:
    if artists := artist_folders(files):
        raise UsageError(
            f"the folders in {folder} look like artists ({_some(artists)}), and the files have genre tags; "
            "add --genre-from-tags, or --genre-from-folders if the folders are your genres"
        )
    if is_one_genre(name := folder.resolve().name, files):
        inside, cure = _some(sorted({top for top, _ in files})), f"if {name!r} is the genre, give the folder above it"
        if named_after_artists(files):
            raise UsageError(
                f"the folders in {folder} look like artists ({inside}); {cure}, or else add --genre-from-folders"
            )
        workers.report(f"the genres are the folders in {folder} ({inside}); {cure}")
    elif tags_disagree(files):
        workers.report(f"the genres are the folders in {folder}; to use the files' own tags, add --genre-from-tags")


def _read_playlists(playlists: Sequence[Path], workers: Workers) -> list[Clip]:
    entries = []
    for playlist in playlists:
        paths = read_playlist(playlist, workers)
        if not paths:
            workers.report(f"skipped {playlist}: it names no files")
        entries += [(path, plain_name(playlist.stem)) for path in paths]
    files = list(filter(os.path.isfile, dict.fromkeys(path for path, _ in entries)))
    artists = {
        path: tags.artist or tags.album_artist for path, tags in zip(files, _tags_of(files, workers), strict=True)
    }
    return [Clip(path, genre, plain_name(artists.get(path, ""))) for path, genre in entries]


def _tags_of(paths: Sequence[Path], workers: Workers) -> list[Tags]:
    tasks = in_blocks(paths, _TAGS_A_TASK)
    return [tags for part in workers.map(_read_all_tags, tasks, "Reading tags") for tags in part]


def _read_all_tags(paths: Sequence[Path]) -> list[Tags]:
    return list(map(read_tags, paths))


def _linked_from_other_genres(filed: Sequence[tuple[Path, Clip]], workers: Workers) -> set[Clip]:
    """The clips that are links to a file which lies in another genre's folder. `filed` has each one's source."""
    real_source = cache(os.path.realpath)
    homes, links = {}, []
    for source, clip in filed:
        real = os.path.realpath(clip.path)
        if real == os.path.join(real_source(source), *clip.path.parts[len(source.parts) :]):
            homes[real] = clip
        else:
            links.append((real, clip))
    linked = set()
    for real, clip in links:
        if real in homes and genre_key(homes[real].genre) != genre_key(clip.genre):
            workers.report(f"skipped {clip.path}: it is a link to a file of the genre {homes[real].genre!r}")
            linked.add(clip)
    return linked


def _report_spellings(clips: Sequence[Clip], workers: Workers) -> None:
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for genre in sorted({clip.genre for clip in clips}):
        spellings[genre_key(genre)].append(genre)
    for names in spellings.values():
        if len(names) > 1:
            workers.report(f"taken as one genre: {', '.join(map(repr, names))}")


def _without_repeats(clips: Iterable[Clip]) -> list[Clip]:
    unique: dict[tuple[str, str], Clip] = {}
    for clip in clips:
        if len(clip.genre) > LONGEST_GENRE:
            raise UsageError(f"the genre of {clip.path} is longer than {LONGEST_GENRE} characters; shorten it")
        first = unique.setdefault((os.path.realpath(clip.path), clip.genre), clip)
        if first.split and clip.split and first.split != clip.split:
            raise UsageError(f"{clip.path} is listed in both {first.split} and {clip.split}; keep one")
    return list(unique.values())


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
