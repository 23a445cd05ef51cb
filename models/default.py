"""What the name `default` means, as a model and as a recipe: musicnn, or light where its weights cannot be had."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..common.storage import atomic_write
from ..common.text import printable
from ..errors import GenredError
from ..features.musicnn.weights import WeightsError, load_tensors, weights_file

DEFAULT, MUSICNN, LIGHT = "default", "musicnn", "light"
FETCH_SECONDS = 20.0
# A quick failure is cheap to repeat, and trying again notices at once when the network is back.
_SLOW_SHARE = 0.25
_REST_SECONDS = 3600

_deciding = threading.Lock()
_gave_up = _said = False


def resolve_default(*, fetch: bool = True) -> str:
    """A process tries to fetch once, and keeps to the outcome. Without `fetch`, the cache as it is now decides."""
    global _gave_up, _said
    with _deciding:
        if fetch and _gave_up:
            return LIGHT
        try:
            if fetch and not has_weights():
                with _passing_note(f"fetching musicnn's weights (29 MB), for at most {FETCH_SECONDS:g} s"):
                    fetch_briefly()
            load_tensors(seconds=0)
        except WeightsError as error:
            if not _said:
                _warn(f"using {LIGHT} instead of {MUSICNN}, whose weights {error.problem}")
            _gave_up, _said = _gave_up or fetch, True
            return LIGHT
        return MUSICNN


def has_weights() -> bool:
    try:
        return bool(load_tensors(seconds=0))
    except WeightsError:
        return False


def fetch_briefly() -> None:
    """Raises WeightsError. A slow failure is noted in the cache, so that the next commands do not wait as well."""
    note, settings = weights_file().with_name("last-failure"), _index_settings()
    with suppress(OSError, ValueError):
        noted_settings, problem = note.read_text().splitlines()
        if noted_settings == settings and 0 <= time.time() - note.stat().st_mtime < _REST_SECONDS:
            raise WeightsError(problem.replace(";", " when tried in the last hour;", 1))
    started = time.monotonic()
    try:
        load_tensors(seconds=FETCH_SECONDS, announce=False)
    except WeightsError as error:
        if time.monotonic() - started > _SLOW_SHARE * FETCH_SECONDS:
            _write_note(note, f"{settings}\n{error.problem}\n")
        raise


def _index_settings() -> str:
    """Another index or proxy deserves another try. It is a digest because they can hold passwords."""
    import hashlib

    names = [name for name in os.environ if name.startswith(("PIP_", "UV_")) or name.lower().endswith("_proxy")]
    return hashlib.sha256(repr([(name, os.environ[name]) for name in sorted(names)]).encode()).hexdigest()[:8]


def _write_note(note: Path, text: str) -> None:
    with suppress(OSError, GenredError):
        note.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(note, durable=False) as file:
            file.write(text.encode(errors="replace"))


@contextmanager
def _passing_note(text: str) -> Iterator[None]:
    """Explains a wait on a terminal, and is wiped afterwards. Logs get only the outcome."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    print(text, end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(" " * len(text), end="\r", file=sys.stderr, flush=True)


def _warn(text: str) -> None:
    """Through logging, which writes to standard error unless the program has arranged otherwise."""
    import logging

    logging.getLogger(__name__).warning("%s", printable(text))
