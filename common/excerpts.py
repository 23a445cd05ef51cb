"""The folder of excerpts, which the daemon fills and the live page plays and files.

    recent/2027-01-04/radio1@studio/radio1@studio_20270104T123623.500Z.mp3
    corrected/jazz/radio1@studio_20270104T120102.000Z.mp3

A name has the stream, the daemon, and the time in UTC of the excerpt's middle. The size limit applies to `recent`
alone, and `corrected` is a folder of genre folders to train on.
"""

import hashlib
import os
import re
import shutil
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from ..errors import GenredError, UsageError
from .system_folders import SYSTEM_NAMES

RECENT, CORRECTED = "recent", "corrected"
MEDIA_TYPE = "audio/mpeg"
LONGEST_GENRE = 40

DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
STATION = re.compile(r"[\w-]+@[\w.~-]+", re.ASCII)
EXCERPT = re.compile(rf"(?P<station>{STATION.pattern})_(?P<time>\d{{8}}T\d{{6}}\.\d{{3}}Z)\.mp3", re.ASCII)

_DAY_SECONDS = 86_400
_LAST_TIME = 1e11
# File systems keep a folder's time coarsely, so a listing is cached only once the folder has been still this long.
_SETTLED_SECONDS = 3.0
_PUNCTUATION = " &'\u2019+-.,!()_\u00b7\u30fb\u200c\u200d"
_RESERVED_BY_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def excerpt_path(folder: Path, daemon: str, stream: str, middle: float) -> Path:
    """Where to save an excerpt whose middle was heard at the Unix time `middle`."""
    station = _station(daemon, stream)
    return folder / RECENT / _day(middle) / station / f"{station}_{_stamp(middle)}.mp3"


def find_excerpt(folder: Path, daemon: str, stream: str, start: float, end: float) -> Path | None:
    """The excerpt of a play, whether recent or corrected. Of several, the one that is nearest to the play's middle.

    An excerpt's middle lies at least 7 s inside its track, so `start` and `end` may be off by that much.
    """
    if not 0 <= start <= end < _LAST_TIME:
        return None
    station, first, last = _station(daemon, stream), _stamp(start), _stamp(end)
    found = {
        place / name: stamp
        for place in _places(folder, station, start, end)
        for stamp, name in _listing(place).get(station, ())
        if first <= stamp <= last
    }
    middle = (start + end) / 2
    return min(found, key=lambda path: abs(datetime.fromisoformat(found[path]).timestamp() - middle), default=None)


def genre_name(text: str) -> str:
    """A genre as a person typed it, in lower case and fit to name a folder.

    >>> genre_name("  Drum &  Bass ")
    'drum & bass'
    """
    name = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if not 0 < len(name) <= LONGEST_GENRE:
        raise UsageError(f"a genre's name has 1 to {LONGEST_GENRE} characters")
    for character in name:
        if unicodedata.category(character)[0] not in "LMN" and character not in _PUNCTUATION:
            raise UsageError(f"a genre's name cannot have {character!r}; use letters, digits, spaces and & ' + -")
    if not name[0].isalnum() or name.endswith("."):
        raise UsageError("a genre's name begins with a letter or a digit, and does not end with a full stop")
    if SYSTEM_NAMES.fullmatch(name) or _RESERVED_BY_WINDOWS.fullmatch(name):  # training or a share would lose it
        raise UsageError(f"{name!r} is the name of a system folder; choose another for the genre")
    return name


def file_excerpt(folder: Path, excerpt: Path, genre: str) -> Path:
    """Move an excerpt that `find_excerpt` gave into its genre's folder, and return its new path."""
    filed = folder / CORRECTED / genre_name(genre) / excerpt.name
    if not EXCERPT.fullmatch(excerpt.name) or not excerpt.is_relative_to(folder) or ".." in excerpt.parts[-4:]:
        raise UsageError(f"{excerpt} is not an excerpt in {folder}")
    if not os.path.isfile(excerpt):
        raise GenredError("the excerpt is gone: it was filed elsewhere, or dropped for the size limit")
    try:
        filed.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(excerpt, filed)
    except OSError as error:
        raise GenredError(f"cannot file the excerpt in {filed.parent}: {error.strerror}") from error
    if excerpt.parent.parent == folder / CORRECTED:
        with suppress(OSError):  # a mistyped genre goes with its last excerpt
            excerpt.parent.rmdir()
    return filed


def names_in(folder: Path) -> list[str]:
    """Empty if the folder is missing or cannot be read."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _station(daemon: str, stream: str) -> str:
    """A daemon's name is any text. One that a file's name cannot hold is told from others by a digest."""
    station = f"{stream}@{daemon}"
    if STATION.fullmatch(station) and "~" not in daemon and not daemon.endswith("."):
        return station
    plain = "@".join(re.sub(r"[^\w-]+", "-", part, flags=re.ASCII)[:64] or "-" for part in (stream, daemon))
    return f"{plain}~{hashlib.sha256(station.encode(errors='replace')).hexdigest()[:8]}"


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def _stamp(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z"


def _places(folder: Path, station: str, start: float, end: float) -> Iterator[Path]:
    """The folders that may hold a station's excerpts of a period."""
    yield from (folder / CORRECTED / genre for genre in sorted(names_in(folder / CORRECTED)))
    first, last = _day(start), _day(end)
    days = {first, last} if end - start < _DAY_SECONDS else names_in(folder / RECENT)
    yield from (folder / RECENT / day / station for day in days if first <= day <= last)


def _listing(place: Path) -> dict[str, list[tuple[str, str]]]:
    """The time and the name of each excerpt in a folder, by station."""
    try:
        changed = place.stat().st_ctime
    except OSError:
        return {}
    return _cached_listing(place, changed) if time.time() > changed + _SETTLED_SECONDS else _read_listing(place)


@lru_cache(maxsize=256)
def _cached_listing(place: Path, _changed: float) -> dict[str, list[tuple[str, str]]]:
    return _read_listing(place)


def _read_listing(place: Path) -> dict[str, list[tuple[str, str]]]:
    listing = defaultdict(list)
    for name in names_in(place):
        if match := EXCERPT.fullmatch(name):
            listing[match["station"]].append((match["time"], name))
    return listing
