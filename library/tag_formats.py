"""The fields that genred writes, and where each format keeps them."""

import io
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import mutagen
from av.stream import Disposition
from mutagen.apev2 import APEv2
from mutagen.flac import FLAC
from mutagen.id3 import ID3, ID3NoHeaderError
from mutagen.mp4 import MP4
from mutagen.ogg import OggPage
from mutagen.oggflac import OggFLAC
from mutagen.oggopus import OggOpus
from mutagen.oggvorbis import OggVorbis

from ..audio.container import open_container, open_file
from ..audio.id3 import HEADER_BYTES, AfterTags, tag_length
from ..audio.tags import read_tags
from ..errors import GenredError
from .id3_frames import EMPTY_TAG, with_frames

Fields = Mapping[str, str]
"""Texts by `genre`, `bpm`, `energy` and `valence`."""

# Other programs keep an ENERGY on scales of their own, hence the prefix.
_VORBIS = {"genre": "GENRE", "bpm": "BPM", "energy": "GENRED_ENERGY", "valence": "GENRED_VALENCE"}
_ID3 = {field: f"TXXX:{name}" for field, name in _VORBIS.items()} | {"genre": "TCON", "bpm": "TBPM"}
_MP4 = {field: f"----:com.apple.iTunes:{name}" for field, name in _VORBIS.items()} | {"genre": "\xa9gen", "bpm": "tmpo"}
# By FFmpeg's name for the container, which knows FLAC behind an ID3 tag, and MP3 behind junk.
_KINDS: dict[str, list[Any]] = {"flac": [FLAC], "ogg": [OggVorbis, OggOpus, OggFLAC], "mov": [MP4]}
_IN_APE = {"TIT2": "Title", "TPE1": "Artist", "TALB": "Album"}
# An ID3v1 tag's 128 bytes, and enough before them to tell its "TAG" from the end of "APETAGEX".
_ID3V1_SEARCH_BYTES = 131
_MOST_OGG_HEADER_PAGES = 4096


class UntaggableError(GenredError):
    """The file is undamaged, but genred leaves it alone."""


def read_fields(path: Path) -> dict[str, str]:
    """Those that the file has. A placeholder is no genre, and 0 is no BPM."""
    container = _container(path)
    with path.open("rb") as file, _refusing_damage():
        if container == "mp3":
            fields = _texts(_id3(file), _ID3)
            with suppress(mutagen.MutagenError):
                fields = _texts(_load(APEv2, file), {"bpm": "BPM"}) | fields
        else:
            audio = _open(container, file)
            fields = _texts(audio.tags, _MP4 if isinstance(audio, MP4) else _VORBIS)
    bpm = re.sub(r"\.0*$", "", fields.get("bpm", "")).lstrip("0")
    fields |= {"genre": read_tags(path).genre, "bpm": bpm}
    return {field: text for field, text in fields.items() if text}


def copy_with_fields(path: Path, copy: BinaryIO, fields: Fields) -> None:
    container = _container(path)
    with path.open("rb") as file, _refusing_damage():
        if container == "mp3":
            copy.write(_new_id3(file, fields))
            shutil.copyfileobj(file, copy)
            return
        shutil.copyfileobj(file, copy)
        audio = _open(container, copy)
        if audio.tags is None:
            audio.add_tags()
        for field, text in fields.items():
            if not isinstance(audio, MP4):
                audio[_VORBIS[field]] = text
            else:
                audio[_MP4[field]] = [text if field == "genre" else int(text) if field == "bpm" else text.encode()]
        copy.seek(0)
        audio.save(copy, padding=lambda room: room.padding if room.padding >= 0 else room.get_default_padding())


def _container(path: Path) -> str:
    with open_file(path) as file, open_container(AfterTags(file)) as container:
        name = container.format.name.partition(",")[0]
        # A rewritten file is verified by its audio alone, so videos are refused. Cover art is a video stream too.
        if any(not stream.disposition & Disposition.attached_pic for stream in container.streams.video):
            raise UntaggableError("it is a video, and genred tags only audio files")
    if name != "mp3" and name not in _KINDS:
        raise UntaggableError(f"it is {name.upper()}, and genred tags only MP3, FLAC, Ogg, Opus and M4A")
    return name


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (GenredError, OSError):
        raise
    except Exception as error:  # damage raises more than MutagenError
        cause = error.__context__
        if isinstance(cause, OSError) and cause.errno:  # such as a full disk
            raise cause from None
        raise UntaggableError(f"its tags cannot be read ({error}); repair them with a tag editor") from None


def _load(kind: Any, file: BinaryIO, **options: object) -> Any:
    file.seek(0)
    return kind(file, **options)


def _texts(tags: Any, names: Mapping[str, str]) -> dict[str, str]:
    texts = {}
    for field, name in names.items():
        if tags and name in tags and (values := list(tags[name])):
            first = values[0]
            texts[field] = (first.decode(errors="replace") if isinstance(first, bytes) else str(first)).strip()
    return texts


def _id3(file: BinaryIO, **options: object) -> Any:
    try:
        return _load(ID3, file, **options)
    except ID3NoHeaderError:
        return {}


def _new_id3(file: BinaryIO, fields: Fields) -> bytes:
    """Leaves the file where its old tag ends."""
    texts = {_ID3[field]: text for field, text in fields.items()}
    length = tag_length(file.read(HEADER_BYTES))
    file.seek(0)
    if not (tag := file.read(length))[HEADER_BYTES:].strip(b"\0"):
        tag, texts = EMPTY_TAG, _id3v1_texts(file) | texts
    file.seek(length)
    return with_frames(tag, texts)


def _id3v1_texts(file: BinaryIO) -> dict[str, str]:
    """The ID3v1 fields, which players ignore once there is an ID3v2 tag. APE's are preferred, as ID3v1 truncates."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _ID3V1_SEARCH_BYTES))
    texts = {frame.FrameID: str(frame) for frame in _id3(io.BytesIO(file.read()), v2_version=3).values()}
    with suppress(mutagen.MutagenError):
        texts |= _texts(_load(APEv2, file), {name: _IN_APE[name] for name in _IN_APE if name in texts})
    if not read_tags(Path(file.name)).genre:
        texts.pop("TCON", None)
    return texts


def _open(container: str, file: BinaryIO) -> Any:
    kinds = _KINDS[container]
    audio = _load(kinds[0], file) if len(kinds) == 1 else _load(mutagen.File, file, options=kinds)
    if audio is None:
        raise UntaggableError("it is an Ogg file without Vorbis, Opus or FLAC at its start")
    if not isinstance(audio, MP4) and audio.tags and audio.tags.write(framing=False) not in _headers(audio, file):
        raise UntaggableError("its comments are not valid UTF-8, and would be altered; repair them with a tag editor")
    return audio


def _headers(audio: Any, file: BinaryIO) -> bytes:
    """The blocks or packets among which the Vorbis comments are."""
    file.seek(0)
    parts = []
    if isinstance(audio, FLAC):
        file.seek(tag_length(file.read(HEADER_BYTES)) + len(b"fLaC"))
        while header := file.read(4):
            parts.append(file.read(int.from_bytes(header[1:])))
            if header[0] & 0x80:  # the last block
                break
    else:
        for _ in range(_MOST_OGG_HEADER_PAGES):
            page = OggPage(file)  # type: ignore[no-untyped-call]
            parts += page.packets
            if page.position > 0:
                break
    return b"".join(parts)
