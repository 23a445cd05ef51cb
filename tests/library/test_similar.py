import shutil

from genred.library.index import Index
from genred.library.similar import find_similar
from support.music import music
from support.processes import LIGHT, genred, json_lines
from support.sound import mp3, write


def test_a_link_to_the_example_is_no_other_track_and_a_copy_is(small_model, tmp_path):
    song = write(tmp_path / "song.wav", music("dance", 12))
    (tmp_path / "hard.wav").hardlink_to(song)
    (tmp_path / "soft.wav").symlink_to(song)
    shutil.copy(song, tmp_path / "copy.wav")
    with Index(str(small_model), print, jobs=1) as index:
        matches = list(find_similar(song, sorted(tmp_path.glob("*.wav")), index))
    assert [(match.entry.path.name, match.distance) for match in matches] == [("copy.wav", 0)]


def test_similar_ranks_the_same_genre_first_and_listens_only_to_what_is_new(library, tmp_path):
    query = write(tmp_path / "query.mp3", mp3(music("garage", 12)))
    first = genred("similar", query, library, *LIGHT, "--json", "--top", 3)
    assert all("/garage/" in match["path"] for match in json_lines(first))
    assert "10 new" in first.stderr
    shutil.copyfile(query, library / "copy.mp3")
    second = genred("similar", query, library, *LIGHT, "--json", "--top", 4)
    assert "1 new" in second.stderr
    assert json_lines(second) == [{"path": str(library / "copy.mp3"), "distance": 0}, *json_lines(first)]
    assert genred("similar", query, library, *LIGHT).stderr == ""
