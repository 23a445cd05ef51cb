"""The index: a cache of each model's results for each file, so that only new and changed files are analysed.

A path maps to the digest of the file's bytes, for as long as its stamp (size, mtime and ctime) is the same. Results are
keyed by that digest, so a file that was moved, copied or touched is hashed again, but not analysed.
"""

import gc
import hashlib
import os
import stat
import struct
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self

from ..common.pages import counted
from ..common.parallel import map_files
from ..common.storage import cache_folder
from ..errors import AudioError, ModelError
from ..models.catalogue import DEFAULT_MODEL, load_model, locate_model
from ..models.model import Model
from .analysis import PARTS, Part, Result, analyse, read_result
from .store import Store

_PACKAGE = Path(__file__).parents[1]
# A change to any of these files invalidates the results. A version number to raise by hand would one day be forgotten.
_ANALYSIS_CODE = (
    "audio/**/*.py",
    "features/**/*.py",
    "models/*.py",
    "models/character/*.py",
    "models/character/*.joblib",
    "library/analysis.py",
    "common/blocks.py",
    "common/genres.py",
    "common/units.py",
)
_FILES, _RETAGGED = "files", "retagged"
# Size, mtime and ctime. The last is needed because tag editors can restore the mtime.
_STAMP = struct.Struct("qdd")
_DIGEST_BYTES = 16
_PROGRESS_SECONDS = 60
_OWN_DESCRIPTORS = ("/dev/stdin", "/dev/fd/")

Files = Sequence[str | Path]
"""Strings are allowed because making a `Path` for each file of a large library is slow."""


class Entry(NamedTuple):
    """`recording` is the digest that the file had before genred wrote any tags to it. `detail` is a `Part`.

    `is_new` files were just added. `is_own` ones are not links, and are the user's own and writable.
    """

    name: str
    result: Result | AudioError
    detail: bytes = b""
    stamp: bytes = b""
    digest: bytes = b""
    recording: bytes = b""
    is_new: bool = False
    is_own: bool = False

    @property
    def path(self) -> Path:
        return Path(self.name)


class _Examined(NamedTuple):
    """It has no `stamp` if it must not be cached: the file is a pipe, or changed while it was read."""

    parts: dict[Part, bytes]
    stamp: bytes = b""
    digest: bytes = b""
    recording: bytes = b""
    was_analysed: bool = True


def stamp_of(status: os.stat_result) -> bytes:
    return _STAMP.pack(status.st_size, status.st_mtime, status.st_ctime)


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:_DIGEST_BYTES]


@contextmanager
def without_gc() -> Iterator[None]:
    """Suspend garbage collection while making an object for each file of a library. Those hold no cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def source_digest(code: Iterable[str], *files: Path) -> str:
    """A digest of `files`, and of the package's files that match the glob patterns in `code`."""
    sources = [path for pattern in code for path in sorted(_PACKAGE.glob(pattern))]
    return hashlib.sha256(b"".join(map(file_digest, (*sources, *files)))).hexdigest()[:16]


class Index:
    """One model's view of the index. Use it in a `with` block, whose end saves what is new."""

    def __init__(
        self, model: str | None, report: Callable[[str], None], *, jobs: int | None = None, is_kept: bool = True
    ) -> None:
        self.report, self.jobs = report, jobs
        self.store = Store(cache_folder() / "index.db" if is_kept else None, report)
        self._model_name = model or DEFAULT_MODEL
        model_file = locate_model(self._model_name)
        try:
            name = source_digest(_ANALYSIS_CODE, model_file)
        except OSError as error:
            raise ModelError(f"cannot read the model {model_file}: {error.strerror}") from None
        self._tables = {part: f"{part}_{name}" for part in PARTS}
        self._real_folder = cache(self._resolve_folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.save()
        self.store.keep(*self._tables.values())

    @cached_property
    def model(self) -> Model:
        return load_model(self._model_name)

    def entries(self, files: Files, detail: Part | None = None, *, announce: bool = True) -> Iterator[Entry]:
        """An entry for each file, in order. Those that the index lacks are analysed on the way."""
        with without_gc():
            known = self._look_up(files, detail)
        missing = [Path(file) for file, entry in zip(files, known, strict=True) if not entry]
        added = self._add(missing, detail, announce)
        try:
            for entry in known:
                yield entry or next(added)
        finally:
            added.close()
            self.store.save()

    def readable(self, files: Files, detail: Part | None = None) -> Iterator[Entry]:
        """Like `entries`, but a file that is no usable audio is reported and left out."""
        for entry in self.entries(files, detail):
            if isinstance(entry.result, AudioError):
                self.report(f"skipped {entry.name}: {entry.result}")
            else:
                yield entry

    def expect_retagged(self, entry: Entry, digest: bytes) -> None:
        """Call this before writing tags, with the digest that the file will have, so that its results stay valid."""
        self.store.put(_RETAGGED, digest, entry.recording)
        self.store.save()

    def note_file(self, path: Path, stamp: bytes, digest: bytes, recording: bytes) -> None:
        self.store.put(_FILES, self._key(str(path)), stamp + digest + recording)

    def _look_up(self, files: Files, detail: Part | None) -> list[Entry | None]:
        names = list(map(str, files))
        keys = list(map(self._key, names))
        rows = self.store.get(_FILES, keys)
        recordings = [row[-_DIGEST_BYTES:] for row in rows.values()]
        results = self.store.get(self._tables["result"], recordings)
        details = self.store.get(self._tables[detail], recordings) if detail else dict.fromkeys(recordings, b"")
        entries: list[Entry | None] = []
        user = os.geteuid()
        for name, key in zip(names, keys, strict=True):
            try:
                status = os.lstat(name)
                if is_link := stat.S_ISLNK(status.st_mode):
                    status = os.stat(name)
            except (OSError, ValueError) as error:
                entries.append(Entry(name, AudioError(str(getattr(error, "strerror", error)).lower())))
                continue
            stamp, row = stamp_of(status), rows.get(key, b"")
            digest, recording = row[_STAMP.size : -_DIGEST_BYTES], row[-_DIGEST_BYTES:]
            if row.startswith(stamp) and recording in results and recording in details:
                is_own = not is_link and status.st_uid == user and status.st_mode & stat.S_IWUSR > 0
                result = read_result(results[recording])
                entries.append(Entry(name, result, details[recording], stamp, digest, recording, False, is_own))
            else:
                entries.append(None if os.access(name, os.R_OK) else Entry(name, AudioError("permission denied")))
        return entries

    def _add(self, files: Sequence[Path], detail: Part | None, announce: bool) -> Generator[Entry, None, None]:
        work = partial(_examine, self.model, Store(self.store.path), self._tables)
        if announce:
            self.report(f"listening to {counted(len(files), 'new or changed file')}")
        reported_at = time.monotonic()
        for done, (path, found) in enumerate(zip(files, map_files(work, files, self.jobs), strict=True), start=1):
            if isinstance(found, AudioError):
                yield Entry(str(path), found)
                continue
            parts, stamp, digest, recording, was_analysed = found
            if stamp and was_analysed:
                for part, value in parts.items():
                    self.store.put(self._tables[part], recording, value)
            if stamp:
                self.note_file(path, stamp, digest, recording)
            if announce and time.monotonic() - reported_at > _PROGRESS_SECONDS:
                self.report(f"{done} of {len(files)} done")
                reported_at = time.monotonic()
            result = read_result(parts["result"])
            yield Entry(str(path), result, parts[detail] if detail else b"", stamp, digest, recording, is_new=True)

    def _key(self, name: str) -> bytes:
        """The same from any working folder, and through any link to a folder."""
        folder, slash, file = name.rpartition(os.sep)
        return (self._real_folder(folder or slash) + file).encode(errors="surrogateescape")

    def _resolve_folder(self, folder: str) -> str:
        """Like `realpath` with a final slash, but it looks at each folder of a library only once."""
        parent, slash, name = folder.rpartition(os.sep)
        if name in ("", os.curdir, os.pardir) or os.path.islink(folder):
            return os.path.join(os.path.realpath(folder), "")
        return self._real_folder(parent or slash) + name + os.sep


def _examine(model: Model, store: Store, tables: dict[Part, str], path: Path) -> _Examined:
    """Analyse a file, unless its bytes are indexed under another name, or another command has just added it."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or str(path).startswith(_OWN_DESCRIPTORS):  # it can be read only once
            return _Examined(analyse(model, path))
        digest = file_digest(path)
        recording = store.get(_RETAGGED, [digest]).get(digest, digest)
        parts = {part: value for part in PARTS for value in store.get(tables[part], [recording]).values()}
        if was_analysed := len(parts) < len(PARTS):
            parts = analyse(model, path)
        is_unchanged = stamp_of(path.stat()) == stamp_of(status)
    except OSError as error:
        raise AudioError(str(error.strerror).lower()) from None
    return _Examined(parts, stamp_of(status), digest, recording, was_analysed) if is_unchanged else _Examined(parts)
