import os
import unicodedata
from collections import Counter

import pytest

from genred.errors import UsageError
from genred.features.mfcc import Mfcc
from genred.training.data.clip import Clip
from genred.training.data.feature_store import FeatureStore
from genred.training.data.library import leave_out_small_genres, read_library
from genred.training.data.manifest import read_manifest
from genred.training.recipe import load_recipe
from genred.training.train import train
from genred.training.workers import ALONE, Workers
from support.music import music
from support.sound import encode, id3, mp3, tone, write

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
        (b"PK\x03\x04\x14\0\x06\0", "is not text; .* saved as CSV"),
        (CLEAN.encode("utf-16")[:-1], "damaged UTF-16"),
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


def loud():
    return Workers(jobs=1, quiet=False)


def test_one_recording_in_two_genres_is_reported(library, capsys):
    write(library / "garage/copy.mp3", (library / "chamber/5.mp3").read_bytes() + b"TAG" + bytes(125))
    FeatureStore(Mfcc()).survey(read_library([library], ALONE), loud())
    assert "chamber/5.mp3 (chamber), " in capsys.readouterr().err


def tagged(path, genre, artist=None):
    return write(path, id3(TCON=genre, **({"TPE1": artist} if artist else {})) + mp3(tone(440, 0.2)))


def genres(*sources, **options):
    return Counter(clip.genre for clip in read_library(sources, loud(), **options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "mac-roman"])
@pytest.mark.parametrize("name", ["Dvorák", "Così", "Sigur Rós í", "À l\u2019œil", "Ñ"])
def test_manifests_in_excels_encodings(encoding, name, tmp_path):
    end = "\r" if encoding == "mac-roman" else "\r\n"
    text = f"sep=;{end}path;genre{end}{name}.mp3;{name}{end}"
    (clip,) = read_manifest(write(tmp_path / "list.csv", text.encode(encoding)))
    assert clip == Clip(tmp_path / f"{name}.mp3", name.lower())


@pytest.mark.parametrize(
    ("on_disk", "written"),
    [
        (unicodedata.normalize("NFD", "Björk/Jóga.mp3"), "Björk/Jóga.mp3"),
        ("Björk/Jóga.mp3", unicodedata.normalize("NFD", "Björk\\Jóga.mp3")),
        (unicodedata.normalize("NFD", "Björk/") + "Jóga.mp3", "BJÖRK/jóga.MP3"),
        (os.fsdecode(b"Bj\xf6rk/1.mp3"), "Björk/1.mp3"),
        ("Album/1.mp3", "D:\\Music\\Album\\1.mp3"),
        ("Album/1.mp3", "\\\\nas\\music\\Album\\1.mp3"),
    ],
)
def test_paths_written_on_other_machines(on_disk, written, tmp_path):
    path = write(tmp_path / on_disk, b"x")
    assert read_manifest(write(tmp_path / "list.csv", f"path,genre\n{written},pop".encode()))[0].path == path


def test_a_path_that_could_be_several_files_is_none(tmp_path):
    for name in ("song.mp3", "SONG.mp3", "1.mp3"):
        write(tmp_path / name, b"x")
    clips = read_manifest(write(tmp_path / "list.csv", b"path,genre\nSong.mp3,pop\nD:\\Album\\1.mp3,pop"))
    assert [clip.path.exists() for clip in clips] == [False, False]


def test_the_commonest_spelling_is_the_label(tmp_path, capsys):
    for number, genre in enumerate(["Hip Hop", "Hip-Hop", "hip-hop/rap", "HipHop", "Drum & Bass", "Other", "x" * 101]):
        tagged(tmp_path / f"{number}.mp3", genre)
    assert genres(tmp_path, genre_from_tags=True) == {"hip-hop": 4, "drum & bass": 1}
    said = capsys.readouterr().err
    assert "taken as one genre: 'hip hop', 'hip-hop', 'hiphop'" in said
    assert "5.mp3: it has no genre tag" in said


def test_a_small_genre_is_listed_and_left_out(tmp_path, capsys):
    clips = [Clip(tmp_path / f"{number}.mp3", genre) for number, genre in enumerate(["pop", "pop", "shanty"])]
    assert leave_out_small_genres(clips, loud(), expected=["polka"]) == clips[:2]
    assert capsys.readouterr().err.splitlines() == [
        "left out the genre 'polka': it needs 2 usable files, and has none",
        f"left out the genre 'shanty': it needs 2 usable files, and has only {tmp_path}/2.mp3",
    ]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("classical/see also", "../rock"),
        ("classical/see also", "../rock/Album"),
        ("classical/song.mp3", "../rock/Album/1.mp3"),
        ("classical/see also", "../jazz"),
        ("classical/see also", "../../disk/Album"),
        ("classical/up", "../.."),
        ("classical/loop", "."),
        ("alias", "rock"),
        ("alias", "jazz"),
    ],
)
def test_a_link_moves_no_file_to_another_genre(link, target, tmp_path):
    for name in ("music/classical/1.mp3", "music/rock/Album/1.mp3", "disk/Album/1.mp3", "beside/1.mp3"):
        write(tmp_path / name, b"x")
    (tmp_path / "music/jazz").symlink_to("../disk")
    (tmp_path / "music" / link).symlink_to(target)
    assert genres(tmp_path / "music") == {"classical": 1, "jazz": 1, "rock": 1}


ARTIST_FOLDERS = {
    "named": [("Miles Davis", "Jazz", "Miles Davis"), ("Beatles, The", "Rock", "The Beatles")],
    "albums": [("Björk - Post (1995)", "Pop", "Bjork"), ("Bach", "Classical", "Johann Sebastian Bach")],
    "letters": [("A", "Pop", "ABBA"), ("B", "Rock", "The Beatles")],
    "no artist tags": [("Monk", "Jazz", ""), ("Mingus", "Jazz", ""), ("Blur", "Rock", ""), ("Oasis", "Rock", "")],
}
GENRE_FOLDERS = {
    "as tagged": [("Zouk", "Zouk", "Zouk Machine"), ("Kizomba", "Kizomba", "Kizomba Brasil")],
    "finer": [("Bebop", "Jazz", "Monk"), ("Swing", "Jazz", "Basie"), ("Punk", "Rock", "X"), ("Grunge", "Rock", "L7")],
    "moods": [("Sleep", "Jazz", "Monk"), ("Sleep", "Pop", "Enya"), ("Gym", "Pop", "ABBA"), ("Gym", "Rock", "Blur")],
    "no genre tags": [("Miles Davis", "Other", "Miles Davis"), ("Blur", "Unknown", "Blur")],
}


@pytest.mark.parametrize("name", ARTIST_FOLDERS | GENRE_FOLDERS)
def test_folders_of_artists_are_refused_until_the_user_chooses(name, tmp_path):
    files = (ARTIST_FOLDERS | GENRE_FOLDERS)[name]
    for number, (folder, genre, artist) in enumerate(files):
        tagged(tmp_path / folder / f"{number}.mp3", genre, artist)
    folders = Counter(folder.lower() for folder, _, _ in files)
    assert genres(tmp_path, genre_from_tags=False) == folders
    if name in GENRE_FOLDERS:
        assert genres(tmp_path) == folders
    else:
        with pytest.raises(UsageError, match=r"look like artists .* add --genre-from-tags, or --genre-from-folders"):
            genres(tmp_path)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig", "utf-16"])
def test_playlists_as_players_save_them(encoding, tmp_path, capsys):
    names = ["Café 1", "Café 2", "Café 3", "Café 4", "Café 5", "100%25", "7"]
    paths = [tagged(tmp_path / f"Album/{name}.mp3", "Pop", "Band") for name in names]
    paths.append(tagged(tmp_path / "lists/#9 Dream.mp3", "Pop", "Band"))
    lines = [
        *("#EXTM3U", "# a comment", "#EXTINF:123,Band - Café", "../Album/Café 1.mp3", ""),
        *("..\\Album\\Café 2.mp3", paths[2].as_uri(), "file:///D:/Music/Album/Caf%C3%A9%204.mp3"),
        *("../Album/Caf%C3%A9%205.mp3", str(paths[5]), f"file://localhost{paths[6]}", "#9 Dream.mp3"),
        *("http://user:secret@radio.invalid/live", "../Album/Café 1.mp3"),
    ]
    playlist = write(tmp_path / "lists/Late Night.M3U", "\r\n".join(lines).encode(encoding))
    clips = read_library([playlist], loud())
    assert [(clip.path.resolve(), clip.genre, clip.artist) for clip in clips] == [
        (path, "late night", "band") for path in paths
    ]
    assert capsys.readouterr().err == f"skipped {playlist} line 13: it is an address, not a file\n"


def test_a_track_may_be_in_several_playlists(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.mp3", b"x")
    for genre, text in {"folk": "a.mp3\nb.mp3", "pop": "a.mp3", "rock": "./a.mp3", "empty": "#EXTM3U"}.items():
        write(tmp_path / f"{genre}.m3u8", text.encode())
    accepted = [
        (clip.path.name, clip.genre, sum(map(clip.accepts, ("folk", "pop", "rock"))))
        for clip in read_library([tmp_path], ALONE)
    ]
    assert accepted == [("a.mp3", "folk", 3), ("b.mp3", "folk", 1), ("a.mp3", "pop", 3), ("a.mp3", "rock", 3)]


def test_training_goes_on_without_genres_that_have_too_few_usable_files(library, capsys):
    write(library / "lone/1.mp3", b"x")
    write(library / "mixed/1.mp3", b"x")
    write(library / "mixed/2.wav", 0 * tone(440, 3))
    write(library / "mixed/3.mp3", mp3(music("garage", 8, seed=9)))
    write(library / "empty/cover.jpg", b"x")
    model = train(read_library([library], loud()), load_recipe("plsa"), loud())
    assert (model.labels, model.trained_on["skipped"]) == (["chamber", "garage"], 2)
    said = capsys.readouterr().err
    assert f"'mixed': it needs 2 usable files, and has only {library}/mixed/3.mp3" in said
    assert f"left out the folder {library}/empty" in said


def flac(**tags):
    return encode(music("dance", 1), form="flac", codec="flac", tags=tags)


def test_a_folder_given_one_level_too_deep_is_pointed_out(tmp_path, capsys):
    for artist in ("Ann", "Bob"):
        write(tmp_path / "Techno" / artist / "1.flac", flac(artist=artist))
        write(tmp_path / "Polka" / artist / "1.flac", flac())
    with pytest.raises(UsageError, match=r"like artists \(Ann, Bob\); if 'Techno' is the genre, give the folder above"):
        read_library([tmp_path / "Techno"], ALONE)
    with pytest.raises(UsageError, match="if 'Ann' is their genre, give the folder above"):
        read_library([tmp_path / "Techno/Ann"], ALONE)
    assert [clip.genre for clip in read_library([tmp_path / "Techno"], ALONE, genre_from_tags=False)] == ["ann", "bob"]
    assert [clip.genre for clip in read_library([tmp_path / "Polka"], loud())] == ["ann", "bob"]
    assert "if 'Polka' is the genre" in capsys.readouterr().err


def test_a_single_file_is_labelled_by_its_tag(tmp_path):
    path = write(tmp_path / "1.flac", flac(genre="Soul", artist="Ann"))
    assert read_library([path], ALONE, genre_from_tags=True) == [Clip(path, "soul", "ann")]
    with pytest.raises(UsageError, match="add --genre-from-tags to take it as 'Soul'"):
        read_library([path], ALONE)
    with pytest.raises(UsageError, match="needs a genre; put it in a folder"):
        read_library([write(path, flac())], ALONE, genre_from_tags=True)
