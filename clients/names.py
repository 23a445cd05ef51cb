"""Names that are safe in MQTT topics, ids and OSC addresses."""

import re
import zlib
from functools import lru_cache

from ..errors import UsageError
from ..protocol import STREAM_NAME


def require_stream_name(name: str) -> None:
    if not STREAM_NAME.fullmatch(name):
        raise UsageError(f"{name!r} is not a stream name, which has only letters, digits, _ and -")


def checksum(*parts: str) -> str:
    return f"{zlib.crc32(chr(0).join(parts).encode(errors='replace')):08x}"


@lru_cache(maxsize=4096)
def slug(text: str) -> str:
    """Letters, digits, `_` and `-`. Text that had anything else gets a checksum, so that it stays distinct."""
    plain = re.sub("[^A-Za-z0-9_-]+", "_", text)[:64]
    return text if plain == text and text else f"{plain}-{checksum(text)[:4]}"
