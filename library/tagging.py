"""Deciding which tags a file should get, and writing them."""

import hashlib
import os
import string
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgpack
from mutagen.id3 import TCON

from ..audio.container import open_container, open_file
from ..audio.decode import audio_stream, packets
from ..audio.genre_tags import first_genre
from ..audio.id3 import AfterTags
from ..common.genres import genre_key
from ..errors import AudioError, GenredError
from . import rewriting
from .analysis import Result
from .index import Entry, Files, Index, file_digest, source_digest, stamp_of
from .tag_formats import Fields, UntaggableError, copy_with_fields, read_fields

_READING_CODE = ("audio/tags.py", "audio/genre_tags.py", "library/tag_formats.py")
_NO_FIELDS: Fields = {}


class Outcome(NamedTuple):
    """`changes` are the fields to write, and `old` all that the file had. With a `problem`, it stays as it is."""

    name: str
    result: Result | None = None
    old: Fields = _NO_FIELDS
    changes: Fields = _NO_FIELDS
    problem: GenredError | None = None


@cache
def as_players_spell(genre: str) -> str:
    """ID3's own spelling, such as "Hip-Hop", so that the files join the genre that a player has already."""
    known = (name for name in TCON.GENRES if genre_key(name) == genre_key(genre) and name[0].lower() == genre[0])
    return next(known, string.capwords(genre))


@cache
def _key_once_written(genre: str) -> str:
    """A user's own label may read back as a list's first genre, as "funk, soul" does, or as none, as "misc" does."""
    return genre_key(first_genre([genre]))


def choose_changes(result: Result, old: Fields, *, overwrite: bool) -> dict[str, str]:
    changes = {}
    genre, old_genre = result.genre or "", old.get("genre")
    if (key := _key_once_written(genre)) and (not old_genre or (overwrite and key != genre_key(old_genre))):
        changes["genre"] = as_players_spell(genre)
    if result.tempo and (overwrite or "bpm" not in old) and (bpm := f"{result.tempo:.0f}") != old.get("bpm"):
        changes["bpm"] = bpm
    for field, value in (("energy", result.energy), ("valence", result.valence)):
        if value is not None and (text := f"{value:.2f}") != old.get(field):
            changes[field] = text
    return changes


class Tagger:
    """The index also keeps each file's present fields, since parsing a library's tags takes longer than all else."""

    def __init__(self, index: Index, *, write: bool, overwrite: bool) -> None:
        self._index, self._write, self._overwrite = index, write, overwrite
        self._table = f"tags_{source_digest(_READING_CODE)}"
        self._can_write_in = cache(lambda folder: os.access(folder or os.curdir, os.W_OK))

    def tag(self, files: Files) -> Iterator[Outcome]:
        stuck = self._finish_interrupted(files) if self._write else {}
        entries = list(self._index.entries(files))
        self._index.store.keep(self._table)
        known = self._index.store.get(self._table, [entry.digest for entry in entries])
        for entry in entries:
            try:
                if stuck and entry.name in stuck:
                    raise stuck[entry.name]
                yield self._tag(entry, known.get(entry.digest))
            except GenredError as error:
                yield Outcome(entry.name, problem=error)
            except OSError as error:
                yield Outcome(entry.name, problem=GenredError(f"{error.strerror}; the file is as it was"))

    def _tag(self, entry: Entry, packed: bytes | None) -> Outcome:
        if isinstance(entry.result, AudioError):
            raise entry.result
        if not entry.stamp:
            raise UntaggableError("it is still being written, or is no ordinary file")
        old = msgpack.unpackb(packed) if packed else self._read(entry)
        if isinstance(old, str):
            raise UntaggableError(old)
        if changes := choose_changes(entry.result, old, overwrite=self._overwrite):
            self._require_writable(entry)
            if self._write:
                return self._rewrite(entry, entry.result)
        return Outcome(entry.name, entry.result, old, changes)

    def _read(self, entry: Entry) -> Fields | str:
        """The file's fields, or why it cannot have any."""
        found: Fields | str
        try:
            found = read_fields(entry.path)
        except UntaggableError as error:
            found = str(error)
        if stamp_of(entry.path.stat()) == entry.stamp:
            self._remember(entry.digest, found)
        return found

    def _remember(self, digest: bytes, found: Fields | str) -> None:
        self._index.store.put(self._table, digest, msgpack.packb(found, unicode_errors="replace"))

    def _require_writable(self, entry: Entry) -> None:
        name = entry.name
        if not entry.is_own:
            name = os.path.realpath(name) if os.path.islink(name) else name
            # The mode counts for root too: someone meant the file to stay as it is.
            if not os.stat(name).st_mode & 0o222 or not os.access(name, os.W_OK):
                raise UntaggableError("it is read-only")
        if not self._can_write_in(name[: name.rfind(os.sep) + 1]):
            raise UntaggableError("its folder is read-only, and a safe write needs a copy there")

    def _rewrite(self, entry: Entry, result: Result) -> Outcome:
        path = entry.path.resolve()
        with rewriting.locked(path):
            # Under another of its names, or by another command, it may have been tagged since.
            stamp, old = stamp_of(path.stat()), read_fields(path)
            if not (changes := choose_changes(result, old, overwrite=self._overwrite)):
                return Outcome(entry.name, result, old)
            if stamp != entry.stamp and file_digest(path) != entry.digest:
                raise GenredError("it changed after it was analysed; run this again")
            with rewriting.draft_of(path) as draft:
                with draft.open("r+b") as file:
                    copy_with_fields(path, file, changes)
                new = _verify(draft, path, changes)
                self._index.expect_retagged(entry, digest := file_digest(draft))
                if stamp_of(path.stat()) != stamp:
                    raise GenredError("another program is changing it; run this again")
                rewriting.install(draft, path)
            self._index.note_file(entry.path, stamp_of(path.stat()), digest, entry.recording)
            self._remember(digest, new)
        return Outcome(entry.name, result, old, changes)

    def _finish_interrupted(self, files: Files) -> dict[str, GenredError]:
        """Repair half-written files before they are analysed. Returns those that could not be repaired."""
        is_suspect, stuck = cache(rewriting.interrupted_in), {}
        for path in map(str, files):
            name = os.path.realpath(path) if os.path.islink(path) else path
            if is_suspect(name[: name.rfind(os.sep) + 1] or os.curdir):
                try:
                    with suppress(OSError):
                        rewriting.finish_interrupted(Path(name))
                except GenredError as error:
                    stuck[path] = error
        return stuck


def _verify(draft: Path, path: Path, changes: Fields) -> Fields:
    """The draft's fields, if it has the changes and the file's audio."""
    with suppress(AudioError):
        new = read_fields(draft)
        has_changes = all(
            genre_key(new.get(field, "")) == _key_once_written(text) if field == "genre" else new.get(field) == text
            for field, text in changes.items()
        )
        if has_changes and _audio_digest(draft) == _audio_digest(path):
            return new
    raise UntaggableError("a trial copy did not read back as it should; tag it with another program")


def _audio_digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    with open_file(path) as file, open_container(AfterTags(file)) as container:
        for packet in packets(container, audio_stream(container)):
            digest.update(bytes(packet))
    return digest.digest()
