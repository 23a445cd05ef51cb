"""Finding the audio in folders as people keep them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from ..common.system_folders import SYSTEM_NAMES

# A list of what to leave out, since audio with a wrong or missing extension is still audio.
_NOT_AUDIO = frozenset(
    ".accurip .asd .bak .bmp .csv .cue .db .doc .docx .ffp .gif .htm .html .icloud .ini .itc .itc2 .itdb .itl "  # noqa: SIM905
    ".joblib .jpeg .jpg .json .lnk .log .lrc .m3u .m3u8 .md .md5 .nfo .pdf .plist .pls .png .py .rar .reapeaks .rtf "
    ".sfk .sfv .svg .tif .tiff .toml .torrent .tsv .txt .url .webp .wpl .xls .xlsx .xml .xspf .yaml .yml .zip".split()
)
_ELLIPSIS = ("...", ". . .")
# A folder such as ".38 Special" is a band. A file such as ".01 Song.mp3.x7Gk" is a copy in progress, and hidden.
_CALIBRE = re.compile(r"\.\d+[ :]")


def is_hidden(name: str, *, is_folder: bool = False) -> bool:
    if name.startswith("."):
        return not (name.startswith(_ELLIPSIS) or (is_folder and _CALIBRE.match(name)))
    return bool(SYSTEM_NAMES.fullmatch(name))


def audio_files(folder: Path, on_repeat: Callable[[Path, Path], None] | None = None) -> Iterator[Path]:
    """`audio_names`, as paths."""
    return map(Path, audio_names(folder, on_repeat))


def audio_names(folder: Path, on_repeat: Callable[[Path, Path], None] | None = None) -> Iterator[str]:
    """Every file below `folder` that may be audio, in a fixed order. A `Path` for each would take longer than the walk.

    A folder that links also lead to is listed once: where it really lies, or else under the shallowest link.
    `on_repeat` gets each link that is passed over, and the path under which its folder is listed.
    A folder that cannot be listed is yielded itself, so that it is reported like any unreadable file.
    """
    top = os.path.realpath(folder)
    # A link to a folder above would bring in all that lies beside this one.
    listed = {str(above): folder for above in (top, *Path(top).parents)}
    files: dict[Path, list[str]] = {}
    waiting, links = [(folder, top)], list[Path]()
    while waiting:
        current, real = waiting.pop()
        files[current], below = _list(current)
        for entry in below:
            path, real_path = current / entry.name, os.path.join(real, entry.name)
            if entry.is_symlink():
                links.append(path)
            elif listed.setdefault(real_path, path) is path:
                waiting.append((path, real_path))
        while links and not waiting:
            # Links of one depth claim their folders together, in case one's folder lies inside another's.
            depth = min(len(link.parts) for link in links)
            for link in sorted((link for link in links if len(link.parts) == depth), key=_direct_first):
                if (first := listed.setdefault(target := os.path.realpath(link), link)) is link:
                    waiting.append((link, target))
                elif on_repeat:
                    on_repeat(link, first)
            links = [link for link in links if len(link.parts) > depth]
    for each in sorted(files, key=attrgetter("parts")):
        yield from files[each]


def _direct_first(link: Path) -> tuple[bool, Path]:
    return os.path.islink(link.parent / link.readlink()), link


def _list(folder: Path) -> tuple[list[str], list[os.DirEntry[str]]]:
    """A folder's own files that may be audio, and its folders."""
    try:
        entries = sorted(os.scandir(folder), key=attrgetter("name"))
    except OSError:
        return [str(folder)], []
    files, folders = [], []
    prefix = os.path.join(folder, "") if folder.parts else ""
    for entry in entries:
        if entry.is_symlink():
            is_folder = os.path.isdir(entry)
            is_file = os.path.isfile(entry) or not os.path.exists(entry)  # a broken link is worth reporting
        else:
            is_folder, is_file = entry.is_dir(), entry.is_file()
        if is_hidden(entry.name, is_folder=is_folder):
            continue
        if is_folder:
            folders.append(entry)
        elif is_file and _suffix(entry.name) not in _NOT_AUDIO:
            files.append(prefix + entry.name)
    return files, folders


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def expand(paths: Iterable[Path]) -> list[str]:
    """The named files, and the audio in the named folders."""
    return [name for path in paths for name in (audio_names(path) if path.is_dir() else [str(path)])]
