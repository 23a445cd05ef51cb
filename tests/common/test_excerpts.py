"""The folder of excerpts, as the live page uses it."""

import os

import pytest

from genred.audio.folders import audio_files
from genred.common.excerpts import excerpt_path, file_excerpt, find_excerpt, genre_name
from genred.errors import GenredError, UsageError

MIDNIGHT = 1_799_020_800.0


def saved(folder, middle, daemon="studio", stream="radio"):
    path = excerpt_path(folder, daemon, stream, middle)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"audio")
    return path


def test_a_play_finds_its_own_excerpt_although_its_times_have_shifted(tmp_path):
    before, own, after = (saved(tmp_path, MIDNIGHT + offset) for offset in (-25, 1.5, 30))
    saved(tmp_path, MIDNIGHT, stream="other")
    assert own == tmp_path / "recent/2027-01-04/radio@studio/radio@studio_20270104T000001.500Z.mp3"
    for shift in (-6, 0, 6):
        assert find_excerpt(tmp_path, "studio", "radio", MIDNIGHT - 12 + shift, MIDNIGHT + 14 + shift) == own
    assert find_excerpt(tmp_path, "studio", "radio", MIDNIGHT - 200, MIDNIGHT - 12) == before
    assert find_excerpt(tmp_path, "studio", "radio", MIDNIGHT + 14, MIDNIGHT + 900_000) == after


@pytest.mark.parametrize(("start", "end"), [(MIDNIGHT + 5, MIDNIGHT + 200), (float("nan"), 1), (-1e18, 1e18)])
def test_a_play_without_an_excerpt(start, end, tmp_path):
    saved(tmp_path, MIDNIGHT)
    assert find_excerpt(tmp_path, "studio", "radio", start, end) is None
    assert find_excerpt(tmp_path / "missing", "studio", "radio", start, end) is None


def test_any_daemon_name_gets_a_folder_of_its_own(tmp_path):
    names = ["a b", "a/b", "a-b", "../..", "..", "局" * 64, "台" * 64]
    paths = [saved(tmp_path, MIDNIGHT, name) for name in names]
    assert {path.parent.parent for path in paths} == {tmp_path / "recent/2027-01-04"}
    assert [find_excerpt(tmp_path, name, "radio", MIDNIGHT - 9, MIDNIGHT + 9) for name in names] == paths
    assert len(set(paths)) == len(names)


def test_a_search_lists_only_the_days_and_the_station_of_its_play(tmp_path, monkeypatch):
    paths = [saved(tmp_path, MIDNIGHT + 86_400 * day + 60, stream=f"s{n}") for day in range(5) for n in range(5)]
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    assert find_excerpt(tmp_path, "studio", "s0", MIDNIGHT + 1, MIDNIGHT + 99) == paths[0]
    assert listed == [tmp_path / "corrected", paths[0].parent]


@pytest.mark.parametrize(
    ("text", "name"),
    [(" R&B ", "r&b"), ("Drum  &\tBass", "drum & bass"), ("ШАНСОН", "шансон"), ("भांगड़ा", "भांगड़ा"), ("80's", "80's")],
)
def test_genre_names_become_folders_that_training_reads(text, name, tmp_path):
    filed = file_excerpt(tmp_path, saved(tmp_path, MIDNIGHT), text)
    assert (genre_name(text), filed.parent) == (name, tmp_path / "corrected" / name)
    assert list(audio_files(tmp_path / "corrected")) == [filed]


@pytest.mark.parametrize(
    "text", ["", " ", "..", ".x", "a/b", "a\uff0fb", "a\\b", "/etc", "a\0", "@eaDir", "Lost+Found", "nul", "x" * 300]
)
def test_a_genre_is_never_a_path_or_a_hidden_folder(text, tmp_path):
    with pytest.raises(UsageError):
        file_excerpt(tmp_path, saved(tmp_path, MIDNIGHT), text)
    assert os.listdir(tmp_path) == ["recent"]


def test_filing_again_moves_the_excerpt(tmp_path):
    first = saved(tmp_path, MIDNIGHT)
    for genre in ("jaz", "jazz", "jazz"):
        filed = file_excerpt(tmp_path, find_excerpt(tmp_path, "studio", "radio", MIDNIGHT - 9, MIDNIGHT + 9), genre)
    assert list(tmp_path.rglob("*.mp3")) == [filed] == [tmp_path / "corrected/jazz" / first.name]
    assert os.listdir(tmp_path / "corrected") == ["jazz"]
    with pytest.raises(GenredError, match="is gone"):
        file_excerpt(tmp_path, first, "rock")
    with pytest.raises(UsageError, match="not an excerpt"):
        file_excerpt(tmp_path / "other", filed, "rock")
