"""Changing a user's file so that an interruption or a full disk loses nothing.

The new version is made whole beside the file, and then takes its place. Where that would part hard links, or lose the
owner or an attribute, it is copied into the file instead, and stays beside it until that is done.
"""

import errno
import fcntl
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import GenredError

_STOPS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
# A file that changed this long after its new version was made was changed by something else.
_COPYING_SECONDS = 600
_SAMPLES, _SAMPLE_BYTES, _MOST_SAMPLES_MISSING = 64, 64, 16


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other genred commands from rewriting the file."""
    while True:
        with path.open("r+b") as file:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file for the new version of a locked file, whose `path` has no links in it."""
    draft = _beside(path, "partial")
    try:
        draft.unlink(missing_ok=True)  # left by a command that was killed
        draft.touch(0o600, exist_ok=False)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def install(draft: Path, path: Path) -> None:
    with draft.open("r+b") as file:
        can_replace = path.stat().st_nlink == 1 and _copy_attributes(path, draft)
        os.fsync(file.fileno())
    if can_replace:
        draft.replace(path)
        return
    with _without_interruption():
        whole = draft.replace(_beside(path, "whole"))
        _sync_folder(path.parent)
        with path.open("r+b") as file:
            try:
                _make_room(file, whole.stat().st_size)
            except OSError:
                whole.unlink()
                raise
        _copy_into(path, whole)


def finish_interrupted(path: Path) -> None:
    """Completes a copy into the file that a kill or a power cut stopped."""
    if not (whole := _beside(path, "whole")).exists():
        return
    with locked(path), _without_interruption():
        if not whole.exists():
            return
        if path.stat().st_mtime > whole.stat().st_mtime + _COPYING_SECONDS or not _is_version_of(path, whole):
            raise GenredError(f"an interrupted write left an intact copy in {whole}; keep one of the two")
        _copy_into(path, whole)


def interrupted_in(folder: str) -> bool:
    """Whether any file in the folder has an unfinished copy."""
    with suppress(OSError):
        return any(name.startswith(".genred-") and name.endswith(".whole") for name in os.listdir(folder))
    return False


def _is_version_of(path: Path, whole: Path) -> bool:
    """Tells a half-written file, which has nearly all of its copy's bytes, from another that reuses its inode."""
    old, new = path.read_bytes(), whole.read_bytes()
    starts = (len(new) * number // _SAMPLES for number in range(_SAMPLES))
    return sum(new[start : start + _SAMPLE_BYTES] not in old for start in starts) <= _MOST_SAMPLES_MISSING


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f".genred-{path.stat().st_ino}.{kind}")


def _attributes(path: Path) -> dict[str, bytes]:
    """The extended attributes, among which is any access control list."""
    try:
        return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return {}
        raise


def _copy_attributes(path: Path, draft: Path) -> bool:
    """Returns whether the draft now has the file's owner, permissions and extended attributes."""
    if not hasattr(os, "listxattr"):
        return False
    old = path.stat()
    with suppress(OSError):
        os.chown(draft, old.st_uid, old.st_gid)
        for name, value in _attributes(path).items():
            os.setxattr(draft, name, value)
        draft.chmod(old.st_mode)
    with suppress(OSError):
        new = draft.stat()
        is_alike = (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)
        return is_alike and _attributes(draft) == _attributes(path)
    return False


def _make_room(file: BinaryIO, size: int) -> None:
    """A full disk must show before any byte is overwritten."""
    old_size = file.seek(0, os.SEEK_END)
    try:
        missing = size - old_size
        while missing > 0:
            missing -= os.write(file.fileno(), bytes(missing))
        os.fsync(file.fileno())
    except OSError:
        os.ftruncate(file.fileno(), old_size)
        raise


def _copy_into(path: Path, whole: Path) -> None:
    try:
        with whole.open("rb") as source, path.open("r+b") as file:
            shutil.copyfileobj(source, file)
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise GenredError(f"{error.strerror}; an intact copy is in {whole}, and the next --write restores it") from None
    whole.unlink()


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _without_interruption() -> Iterator[None]:
    """Defer signals. This uses handlers, since a signal that one thread masks could still reach another."""
    caught: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in _STOPS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in caught:
            signal.raise_signal(each)
