"""Playlists as M3U: a path a line, in the file system's own bytes."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..common.storage import atomic_write

SUFFIXES = (".m3u", ".m3u8")


def fits_a_line(name: str) -> bool:
    """M3U has no escapes, and players trim each line."""
    return "\n" not in name and "\r" not in name and not name.endswith(tuple(" \t\v\f"))


def as_m3u(tracks: Iterable[str | Path], relative_to: Path | None = None) -> bytes:
    """Links stay as they were named, since MPD knows a file only by its name below the music directory."""

    @cache
    def prefix(folder: str) -> str:
        whole = _absolute(folder)
        start = os.path.relpath(whole, _absolute(str(relative_to))) if relative_to else whole
        return "" if start == os.curdir else os.path.join(start, "")

    lines = ["#EXTM3U"]
    for track in tracks:
        folder, slash, name = str(track).rpartition(os.sep)
        line = prefix(folder or slash) + name
        lines.append(f"./{line}" if line[0] == "#" or line[0].isspace() else line)  # or it would be a comment
    return os.fsencode("\n".join(lines) + "\n")


def _absolute(folder: str) -> str:
    """After a link, `..` does not lead back to where the link is."""
    plain = os.path.abspath(folder)
    return (
        plain
        if os.pardir not in folder or os.path.realpath(plain) == os.path.realpath(folder)
        else os.path.realpath(folder)
    )


def save_playlist(path: Path, content: bytes) -> None:
    """A player never sees half of it. A link to it, and its permissions, stay."""
    path = Path(os.path.realpath(path))
    with atomic_write(path) as file:
        file.write(content)
        with suppress(OSError):
            shutil.copymode(path, file.name)
