from pathlib import Path

import pytest

from genred.audio.folders import audio_files, audio_names
from support.sound import write

SYSTEM = ["$RECYCLE.BIN", "$Recycle.Bin", "RECYCLER", "System Volume Information", "FOUND.000", "#recycle", "#snapshot"]
SYSTEM += ["@eaDir", "@Recycle", "@Recently-Snapshot", ".@__thumb", ".Trashes", ".Trash-1000", "Network Trash Folder"]
MUSIC = ["...And Then Some", ". . . and More", ".38 Special", "Recycler", "#1 Record", "@home", "Trash"]


@pytest.mark.parametrize("name", SYSTEM + MUSIC)
def test_system_folders_are_passed_over_and_albums_are_not(name, tmp_path):
    path = write(tmp_path / name / "1.mp3", b"x")
    assert list(audio_files(tmp_path)) == ([path] if name in MUSIC else [])


def test_a_song_may_start_with_an_ellipsis(tmp_path):
    for name in ("...Once.mp3", "._...Once.mp3", "....Twice.mp3.icloud", ".01 Song.mp3.Xy12ab"):
        write(tmp_path / name, b"x")
    assert [path.name for path in audio_files(tmp_path)] == ["...Once.mp3"]


@pytest.mark.parametrize("folder", [".", "a", "./a/", "a/.."])
def test_names_are_spelt_as_their_paths_are(folder, tmp_path, monkeypatch):
    write(tmp_path / "a/1.mp3", b"x")
    write(tmp_path / "2.mp3", b"x")
    monkeypatch.chdir(tmp_path)
    assert list(audio_names(Path(folder))) == sorted(map(str, Path(folder).rglob("*.mp3")))


def test_folders_are_searched_in_order_without_clutter_or_loops(tmp_path):
    for name in ("b/2.MP3", "b/cover.JPG", "a/deep/1.flac", "a/._1.flac", ".trash/3.mp3", "0", "notes.txt"):
        write(tmp_path / name, b"x")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert [path.relative_to(tmp_path).as_posix() for path in audio_files(tmp_path)] == [
        "0",
        "a/deep/1.flac",
        "b/2.MP3",
    ]
