import pytest

from genred.errors import UsageError
from genred.features.mfcc import Mfcc
from genred.training.data.clip import Clip
from genred.training.data.library import read_library
from genred.training.data.manifest import read_manifest
from genred.training.data.recordings import Recordings
from genred.training.workers import ALONE, Workers
from support.sound import encode, tone, write

CLEAN = 'path,genre,artist,split\nrock/a.mp3,rock,"Earth, Wind",train\nb.mp3,jazz,,test\n'
SAVED = {
    "semicolons": "path;genre;artist;split\nrock/a.mp3;rock;Earth, Wind;train\nb.mp3;jazz;;test",
    "tabs": "path\tgenre\tartist\tsplit\nrock/a.mp3\trock\tEarth, Wind\ttrain\nb.mp3\tjazz\t\ttest",
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "case": CLEAN.replace("path,genre", " Path , GENRE").replace(",rock", ", Rock ").replace("test", "Test"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "My genre list,,,\n\n" + CLEAN,
    "windows paths": CLEAN.replace("/", "\\"),
    "more columns": CLEAN.replace("\n", ",note\n"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_manifests_as_spreadsheets_save_them(text, tmp_path):
    expected = [
        Clip(tmp_path / "rock/a.mp3", "rock", "earth, wind", "train"),
        Clip(tmp_path / "b.mp3", "jazz", "", "test"),
    ]
    assert read_manifest(write(tmp_path / "list.csv", text.encode())) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.mp3,rock\n", "no header row"),
        (b"path,genre\na.mp3,\n", "line 2 has no genre"),
        (b"path,genre,split\na.mp3,rock,tset\n", "did you mean 'test'"),
        (b"path,genre\na, live.mp3,rock\n", "line 2 has more cells"),
        (b'path,genre\n"a.mp3,rock\nb.mp3,rock\n', "unclosed quote"),
        (b"path,genre\nDvor\xe1k.mp3,chamber\n", "not UTF-8"),
    ],
)
def test_ambiguous_manifests_get_a_message(content, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        read_manifest(write(tmp_path / "list.csv", content))


def test_folders_as_people_keep_them(tmp_path):
    tagged = encode(tone(440, 1), form="flac", codec="flac", tags={"ARTIST": "Tagged", "GENRE": "Folk; Pop"})
    write(tmp_path / "Rock/Band/Album/1.flac", encode(tone(440, 1)))
    write(tmp_path / "Rock/Band/Album/cover.jpg", b"picture")
    write(tmp_path / "rock/2.flac", tagged)
    write(tmp_path / "rock/.DS_Store", b"clutter")
    assert [(clip.genre, clip.artist) for clip in read_library([tmp_path, tmp_path], ALONE)] == [
        ("rock", "band"),
        ("rock", "tagged"),
    ]
    assert [(clip.genre, clip.artist) for clip in read_library([tmp_path], ALONE, genre_from_tags=True)] == [
        ("folk", "tagged")
    ]


def test_one_recording_in_two_genres_is_reported(library, capsys):
    write(library / "garage/copy.mp3", (library / "chamber/5.mp3").read_bytes() + b"TAG" + bytes(125))
    Recordings(Mfcc()).survey(read_library([library], ALONE), Workers(jobs=1, quiet=False))
    assert "chamber/5.mp3 (chamber), " in capsys.readouterr().err
