"""What the commands that go through a collection share."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path

from ..audio.folders import audio_names, expand
from ..errors import GenredError, UsageError
from ..library.index import without_gc


def buffer_output() -> None:
    """Turn off line buffering, which is slow for a large library. The caller flushes after a result that took time."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=False, write_through=False)


@without_gc()
def named_files(paths: Sequence[Path]) -> list[str]:
    if not (files := expand(paths)):
        raise GenredError(f"there are no audio files in {', '.join(map(str, paths))}")
    return files


@without_gc()
def library_files(library: Path) -> list[str]:
    if not library.exists():
        raise UsageError(f"{library} does not exist; give a folder of audio, or a manifest CSV")
    if library.is_dir():
        return list(audio_names(library))
    from ..training.data.manifest import read_manifest

    return list(dict.fromkeys(str(clip.path) for clip in read_manifest(library)))
