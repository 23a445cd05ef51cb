"""Where the data is, and which of it is for training and which for tests. docs/models.md credits each part."""

import csv
import io
import os
import zipfile
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import scipy

from genred.audio.decode import Decoder, load
from genred.common.units import RATE
from genred.training.data.manifest import read_manifest
from genred.training.workers import Workers

DATA = Path(os.environ.get("GENRED_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
GENRE_SETS = ("records", "gtzan", "emotify")
_SPLITS = {"train": ("train", "valid"), "test": ("test",)}
_BACKGROUNDS = ("rain", "sea-waves", "helicopter")
_SHARE = Path("/usr/share")
_PROMPT_VOICES = {
    "train": ("en_US_f_Allison", "es_MX_f_Allison", "fr_CA_f_June"),
    "test": ("it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU"),
}
_NOT_SPEECH = ("beep", "2tone", "confbridge-join.", "confbridge-leave.", "monkeys", "silence/")
_PROMPT_SECONDS = 120
# The radio has no labels. These parts are model-labelled as speech throughout; KLIF's others hold filler music.
_RADIO_TALK = ("ktsa-*.wav", "klif-0[045].wav")
_GAME_MUSIC = {
    "train": (
        "games/wesnoth/1.16/data/core/music/*.ogg",
        "games/singularity/music/*.ogg",
        "games/hedgewars/Data/Music/*.ogg",
        "starfighter/music/*.ogg",
        "games/fretsonfire/data/songs/*/*/song.ogg",
    ),
    "test": ("games/marsshooter/audio/music/*.ogg", "games/nexuiz/data/music.pk3"),
}
_NOT_FOR_TRAINING = ("armygeddon", "silence.ogg")


class Sound(NamedTuple):
    """`group` is the artist or speaker, whom folds keep on one side."""

    name: str
    group: str
    samples: np.ndarray


def clips(name, part):
    return [clip for clip in read_manifest(DATA / name / "manifest.csv") if clip.split in _SPLITS[part]]


def genre_clips(part):
    return [clip for name in GENRE_SETS for clip in clips(name, part)]


def load_compactly(clips):
    """Each clip's samples as float16, which halves the memory that they take."""
    return list(Workers().map(_load_as_float16, [clip.path for clip in clips], "Decoding"))


def _load_as_float16(path):
    return load(path).astype(np.float16)


def group_of(clip):
    return clip.artist or clip.path.name


def hashed_fold(group, count):
    """One of `count` folds, which stays the same when data is added."""
    return zlib.crc32(group.encode()) % count


def balanced_folds(groups, count):
    """A fold for each item, so that a group's items share one and the `count` folds are about equally large."""
    fold_of, sizes = {}, [0] * count
    for group, size in Counter(groups).most_common():
        fold_of[group] = sizes.index(min(sizes))
        sizes[fold_of[group]] += size
    return [fold_of[group] for group in groups]


def rooms(part):
    return sorted((DATA / "rooms" / part).iterdir())


def backgrounds(part):
    return [clip.path for clip in clips("noise", part) if clip.path.parent.name in _BACKGROUNDS]


def voices(part):
    """People talking, with no music."""
    found = [Sound(clip.path.stem, clip.artist, load(clip.path)) for clip in clips("speech", part)]
    found += [Sound(voice, voice.rpartition("_")[2], _prompts(voice)) for voice in _PROMPT_VOICES[part]]
    if part == "train":
        paths = [path for pattern in _RADIO_TALK for path in _matches(DATA / "talk/radio", pattern)]
        found += [Sound(path.stem, path.stem.partition("-")[0], load(path)) for path in paths]
    return found


def songs(part):
    """Whole songs, one at a time."""
    with (DATA / "songs/manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            if row["split"] == part:
                yield Sound(row["path"], row["artist"], load(DATA / "songs" / row["path"]))
    for pattern in _GAME_MUSIC[part]:
        for path in _matches(_SHARE, pattern):
            if not any(word in str(path) for word in _NOT_FOR_TRAINING):
                yield from (Sound(name, pattern, samples) for name, samples in _game_music(path))


def _game_music(path):
    if path.suffix == ".pk3":
        with zipfile.ZipFile(path) as archive:
            for name in sorted(name for name in archive.namelist() if name.endswith(".ogg")):
                decoder = Decoder()
                yield name, np.concatenate([*decoder.decode(io.BytesIO(archive.read(name))), *decoder.finish()]).ravel()
    elif path.name == "song.ogg":
        band, guitar = load(path), load(path.with_name("guitar.ogg"))
        yield path.parent.name, band[: len(guitar)] + guitar[: len(band)]
    else:
        yield path.name, load(path)


def _matches(folder, pattern):
    if not (paths := sorted(folder.glob(pattern))):
        raise SystemExit(f"{folder / pattern} is missing; docs/models.md lists the data and the packages to install")
    return paths


def _prompts(voice):
    """One speaker of Debian's asterisk-core-sounds-*-g722 packages, prompt after prompt."""
    paths = _matches(_SHARE / "asterisk/sounds" / voice, "**/*.g722")
    parts = []
    for path in np.random.default_rng(0).permutation(paths):
        if sum(map(len, parts)) < _PROMPT_SECONDS * RATE and not any(word in str(path) for word in _NOT_SPEECH):
            with av.open(str(path), format="g722") as container:
                parts += [frame.to_ndarray().ravel() / 32768 for frame in container.decode(audio=0)]
    return np.concatenate(parts)[: _PROMPT_SECONDS * RATE].astype(np.float32)


def write_voices(sounds, folder):
    """As WAV files, the form in which augmentation takes its crowds."""
    paths = [Path(folder) / f"{sound.name}.wav" for sound in sounds]
    for path, sound in zip(paths, sounds, strict=True):
        scipy.io.wavfile.write(path, RATE, sound.samples.astype(np.float32))
    return paths
