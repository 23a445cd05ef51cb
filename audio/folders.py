"""Finding the audio in folders as people keep them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

# Named by what to leave out, since audio with a wrong or missing extension is still audio.
_NOT_AUDIO = frozenset(
    ".accurip .asd .bak .bmp .csv .cue .db .doc .docx .ffp .gif .htm .html .ini .joblib .jpeg .jpg .json .lnk .log "  # noqa: SIM905
    ".lrc .m3u .m3u8 .md .md5 .nfo .pdf .pls .png .py .rar .reapeaks .rtf .sfk .sfv .svg .tif .tiff .toml .torrent "
    ".tsv .txt .url .webp .xls .xlsx .xml .yaml .yml .zip".split()
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def audio_files(folder: Path) -> Iterator[Path]:
    """Every file below `folder` that may be audio, in a fixed order. Links are followed once.

    A folder that cannot be listed is yielded itself, so that it is reported like any unreadable file.
    """
    seen: set[str] = set()
    waiting = [folder]
    while waiting:
        current = waiting.pop()
        if (real := os.path.realpath(current)) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(
                (entry for entry in os.scandir(current) if not is_hidden(entry.name)), key=lambda e: e.name
            )
        except OSError:
            yield current
            continue
        for entry in entries:
            is_file = os.path.isfile(entry) or not os.path.exists(entry)  # a broken link is worth reporting
            if is_file and os.path.splitext(entry.name)[1].lower() not in _NOT_AUDIO:
                yield Path(entry.path)
        waiting.extend(Path(entry.path) for entry in reversed(entries) if os.path.isdir(entry))


def expand(paths: Iterable[Path]) -> list[Path]:
    """The named files, and the audio in the named folders."""
    return [file for path in paths for file in (audio_files(path) if path.is_dir() else [path])]
