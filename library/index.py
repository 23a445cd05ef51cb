"""The index: what each model made of each file, so that only new and changed files are heard.

A file's name leads to the digest of its bytes, for as long as its stamp is the same. Results are kept by that digest,
so a file that was moved, copied or touched is read again, but not heard.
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

from ..common.parallel import map_files
from ..common.storage import cache_folder
from ..errors import AudioError, ModelError
from ..models.catalogue import DEFAULT_MODEL, load_model, locate_model
from ..models.model import Model
from .hearing import PARTS, Part, Verdict, hear, read_verdict
from .store import Store

_PACKAGE = Path(__file__).parents[1]
# Whatever a result rests on besides the model's file. A number to raise by hand would one day be forgotten.
_HEARING_CODE = (
    *(f"audio/{name}.py" for name in ("container", "decode", "downmix", "hops", "id3", "links")),
    "features/**/*.py",
    "models/*.py",
    "models/character/*.py",
    "models/character/*.joblib",
    "library/hearing.py",
    "common/units.py",
)
_FILES, _RETAGGED = "files", "retagged"
# The time of the last change to the inode is there because tag editors can put the time of modification back.
_STAMP = struct.Struct("qdd")
_DIGEST_BYTES = 16
_PROGRESS_SECONDS = 60
_OWN_DESCRIPTORS = ("/dev/stdin", "/dev/fd/")

Files = Sequence[str | Path]
"""Plain names are much quicker for a whole library."""


class Entry(NamedTuple):
    """`recording` is the digest that the file had before genred wrote any tags to it. `detail` is a `Part`.

    `is_new` files were just added. `is_own` ones are known to be no links, and writable by their owner, the user.
    """

    name: str
    verdict: Verdict | AudioError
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
    """With no `stamp`, it is not to be kept."""

    parts: dict[Part, bytes]
    stamp: bytes = b""
    digest: bytes = b""
    recording: bytes = b""
    was_heard: bool = True


def stamp_of(status: os.stat_result) -> bytes:
    return _STAMP.pack(status.st_size, status.st_mtime, status.st_ctime)


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:_DIGEST_BYTES]


@contextmanager
def in_bulk() -> Iterator[None]:
    """Around making objects for each file of a library. They hold no cycles, and searching them for any is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def edition(code: Iterable[str], *files: Path) -> str:
    """A name that changes with these files, and with the package's files that match the patterns in `code`."""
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
            name = edition(_HEARING_CODE, model_file)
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
        """An entry for each file, in order. Those that the index lacks are heard on the way."""
        with in_bulk():
            known = self._look_up(files, detail)
        missing = [Path(file) for file, entry in zip(files, known, strict=True) if not entry]
        heard = self._add(missing, detail, announce)
        try:
            for entry in known:
                yield entry or next(heard)
        finally:
            heard.close()
            self.store.save()

    def readable(self, files: Files, detail: Part | None = None) -> Iterator[Entry]:
        """Like `entries`, but a file that is no usable audio is reported and left out."""
        for entry in self.entries(files, detail):
            if isinstance(entry.verdict, AudioError):
                self.report(f"skipped {entry.name}: {entry.verdict}")
            else:
                yield entry

    def expect_retagged(self, entry: Entry, digest: bytes) -> None:
        """Before a file gets new tags, and so this digest. Every model's results go on applying to it."""
        self.store.put(_RETAGGED, digest, entry.recording)
        self.store.save()

    def note_file(self, path: Path, stamp: bytes, digest: bytes, recording: bytes) -> None:
        self.store.put(_FILES, self._key(str(path)), stamp + digest + recording)

    def _look_up(self, files: Files, detail: Part | None) -> list[Entry | None]:
        names = list(map(str, files))
        keys = list(map(self._key, names))
        rows = self.store.get(_FILES, keys)
        recordings = [row[-_DIGEST_BYTES:] for row in rows.values()]
        verdicts = self.store.get(self._tables["verdict"], recordings)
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
            if row.startswith(stamp) and recording in verdicts and recording in details:
                is_own = not is_link and status.st_uid == user and status.st_mode & stat.S_IWUSR > 0
                verdict = read_verdict(verdicts[recording])
                entries.append(Entry(name, verdict, details[recording], stamp, digest, recording, False, is_own))
            else:
                entries.append(None if os.access(name, os.R_OK) else Entry(name, AudioError("permission denied")))
        return entries

    def _add(self, files: Sequence[Path], detail: Part | None, announce: bool) -> Generator[Entry, None, None]:
        work = partial(_examine, self.model, Store(self.store.path), self._tables)
        if announce:
            self.report(f"listening to {len(files)} new or changed file{'s' * (len(files) > 1)}")
        reported_at = time.monotonic()
        for done, (path, found) in enumerate(zip(files, map_files(work, files, self.jobs), strict=True), start=1):
            if isinstance(found, AudioError):
                yield Entry(str(path), found)
                continue
            parts, stamp, digest, recording, was_heard = found
            if stamp:
                for part in parts if was_heard else ():
                    self.store.put(self._tables[part], recording, parts[part])
                self.note_file(path, stamp, digest, recording)
            if announce and time.monotonic() - reported_at > _PROGRESS_SECONDS:
                self.report(f"{done} of {len(files)} done")
                reported_at = time.monotonic()
            verdict = read_verdict(parts["verdict"])
            yield Entry(str(path), verdict, parts[detail] if detail else b"", stamp, digest, recording, is_new=True)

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
    """Hears a file, unless its bytes are known under another name, or another command has heard it meanwhile."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or str(path).startswith(_OWN_DESCRIPTORS):  # it can be read only once
            return _Examined(hear(model, path))
        digest = file_digest(path)
        recording = store.get(_RETAGGED, [digest]).get(digest, digest)
        parts = {part: value for part in PARTS for value in store.get(tables[part], [recording]).values()}
        if was_heard := len(parts) < len(PARTS):
            parts = hear(model, path)
        is_unchanged = stamp_of(path.stat()) == stamp_of(status)
    except OSError as error:
        raise AudioError(str(error.strerror).lower()) from None
    return _Examined(parts, stamp_of(status), digest, recording, was_heard) if is_unchanged else _Examined(parts)
