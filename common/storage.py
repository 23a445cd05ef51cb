"""Where genred keeps files, and how it writes them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import GenredError, UsageError


def cache_folder() -> Path:
    if chosen := os.environ.get("GENRED_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "genred"


def require_writable(path: Path, *, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse a bad output path before the work that would fill it. Only a file with one of `suffixes` is replaced."""
    if suffixes and path.exists() and not path.is_dir() and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path} exists and is not a {suffixes[0]} file; name another file")
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file to write")
    if not path.parent.is_dir():
        raise UsageError(f"cannot write {path}: the folder {path.parent} does not exist; create it first")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: no permission to write in {path.parent}")


@contextmanager
def atomic_write(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` whole or not at all. A `durable` one also survives a power cut."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise GenredError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
