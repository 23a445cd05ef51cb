"""Tables of keys and values in SQLite, for what is slow to compute but can be computed again."""

import os
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path

from ..common.blocks import in_blocks

_LOCK_SECONDS = 10
_SAVE_SECONDS = 3
_KEYS_A_QUERY = 900
# Scanning this many rows takes as long as looking up one by its key.
_ROWS_A_LOOK_UP = 6
_CHECKSUM_BYTES = 4
# The CRC-32 of anything that ends with its own CRC-32.
_CRC_RESIDUE = 0x2144DF1C
_DAY = 86_400
_DAYS_KEPT_UNUSED = 180
_LAST_USED = "last_used"
# SQLite's codes for locks, permissions and disks. Any other error means that the file is damaged.
_UNAVAILABLE = ("BUSY", "LOCKED", "READONLY", "FULL", "IOERR", "CANTOPEN", "PERM", "NOLFS", "PROTOCOL")


def _checksum(key: bytes, value: bytes) -> bytes:
    """SQLite notices damage to its own structure, but not to what it holds."""
    return zlib.crc32(key + value).to_bytes(_CHECKSUM_BYTES, "little")


class Store:
    """Safe to share between processes. One that is damaged, read-only or full only makes the work slower.

    No connection stays open between calls, so the process may fork. A store with no `path` keeps nothing.
    """

    def __init__(self, path: Path | None, report: Callable[[str], None] | None = None) -> None:
        """Only a store that can `report` it replaces a damaged file."""
        self.path, self._report = path, report
        self._unsaved: defaultdict[str, dict[bytes, bytes]] = defaultdict(dict)
        self._saved_at = time.monotonic()
        self._has_warned = False

    def get(self, table: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values that are saved and pass their checksum."""
        found: dict[bytes, bytes] = {}
        wanted = set(keys)
        with self._tolerating_errors():
            if not (keys and self.path and self.path.exists()):
                return found
            with self._connect() as database:
                for key, stored in _rows(database, table, keys) if table in _tables(database) else ():
                    if key in wanted and zlib.crc32(key + stored) == _CRC_RESIDUE:
                        found[key] = stored[:-_CHECKSUM_BYTES]
        return found

    def put(self, table: str, key: bytes, value: bytes) -> None:
        """It is saved by a `put` some seconds later, or by `save`."""
        self._unsaved[table][key] = value + _checksum(key, value)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self._unsaved and self.path:
            with self._tolerating_errors():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self._connect() as database:
                    database.execute("BEGIN IMMEDIATE")
                    for table, rows in self._unsaved.items():
                        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key BLOB PRIMARY KEY, value BLOB)")
                        database.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows.items())
                    database.execute("COMMIT")
        self._unsaved.clear()
        self._saved_at = time.monotonic()

    def keep(self, *tables: str) -> None:
        """Notes that these tables are in use, and drops those that were noted once but not for half a year."""
        if not (self.path and os.path.exists(self.path)):
            return
        today, names = int(time.time() // _DAY), [table.encode() for table in tables]
        noted = self.get(_LAST_USED, names)
        if all(noted.get(name) == b"%d" % today for name in names):
            return
        for name in names:
            self.put(_LAST_USED, name, b"%d" % today)
        self.save()
        if not self.path or self._has_warned:
            return
        with self._tolerating_errors(), self._connect() as database:
            for name, day in self.get(_LAST_USED, [table.encode() for table in _tables(database)]).items():
                if today - int(day) > _DAYS_KEPT_UNUSED:
                    database.execute(f"DROP TABLE IF EXISTS {name.decode()}")

    def _connect(self) -> "closing[sqlite3.Connection]":
        assert self.path
        return closing(sqlite3.connect(self.path, timeout=_LOCK_SECONDS, isolation_level=None))

    @contextmanager
    def _tolerating_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._warn(str(error.strerror).lower())
        except (sqlite3.Error, UnicodeError, TypeError) as error:  # damage can also garble a name or a value's type
            cause = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            if not cause.startswith(_UNAVAILABLE):
                self._delete_damaged(str(error))
                return
            self._warn(str(error))
            if cause.startswith("BUSY"):  # such as by a suspended command; waiting once is enough
                self.path = None

    def _delete_damaged(self, cause: str) -> None:
        if not (self._report and self.path):
            return
        try:
            self.path.unlink(missing_ok=True)
        except OSError:
            self._warn(cause)
            return
        with suppress(OSError):
            Path(f"{self.path}-journal").unlink()
        self._report(f"the index {self.path} was damaged, and is being made again")

    def _warn(self, cause: str) -> None:
        if self._report and not self._has_warned:
            self._report(
                f"cannot keep the index {self.path} ({cause}); set GENRED_CACHE to a writable folder with room"
            )
        self._has_warned = True


def _tables(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()]


def _rows(database: sqlite3.Connection, table: str, keys: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The rows of these keys, and perhaps others."""
    ((most_rows,),) = database.execute(f"SELECT max(rowid) FROM {table}")
    query = f"SELECT key, value FROM {table}"
    if len(keys) * _ROWS_A_LOOK_UP > (most_rows or 0):
        return database.execute(query)
    batches = in_blocks(keys, _KEYS_A_QUERY)
    return chain.from_iterable(
        database.execute(f"{query} WHERE key IN ({','.join('?' * len(batch))})", batch) for batch in batches
    )
