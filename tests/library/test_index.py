import csv
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from genred.library import index, store
from genred.library.index import Index
from genred.models import classify_file
from genred.models.catalogue import locate_model
from support.music import music
from support.needs import ROOT
from support.processes import GENRED, LIGHT, genred, json_lines, refusal, running
from support.sound import write


@pytest.fixture
def files(tmp_path):
    return [write(tmp_path / f"music/{genre}.wav", music(genre, 8)) for genre in ("chamber", "garage")]


def look_up(files, model="light", notes=None):
    with Index(str(model), print if notes is None else notes.append, jobs=1) as opened:
        return [json.loads(entry.detail) for entry in opened.entries(files, "summary", announce=False)]


def test_an_indexed_result_is_the_one_that_hearing_gives(files, heard):
    assert look_up(files) == look_up(files) == [vars(classify_file(path, "light")) for path in files]
    assert heard == ["chamber.wav", "garage.wav"]


def test_no_name_for_a_file_has_it_heard_again(files, heard, tmp_path, monkeypatch):
    expected = look_up(files)
    (tmp_path / "link").symlink_to("music")
    monkeypatch.chdir(tmp_path / "music")
    with monkeypatch.context() as patch:
        patch.setattr(index, "_examine", None)  # nor even read
        assert look_up([Path("chamber.wav"), Path("../link/garage.wav")]) == expected
    files[0].touch()
    assert look_up([files[0], files[1].rename(tmp_path / "moved.wav")]) == expected
    assert len(heard) == 2


def test_other_audio_of_the_same_size_and_time_is_heard(files):
    before, status = look_up(files), files[0].stat()
    files[0].write_bytes(files[1].read_bytes())
    os.utime(files[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert look_up(files) == [before[1], before[1]]


def test_each_model_file_has_results_of_its_own(files, heard, tmp_path):
    mine = shutil.copyfile(locate_model("light"), tmp_path / "mine.joblib")
    assert len(look_up(files, mine)[0]["scores"]) == 17
    shutil.copyfile(locate_model("plsa"), mine)
    assert len(look_up(files, mine)[0]["scores"]) == 10
    look_up(files, "light")
    assert len(heard) == 4


@pytest.mark.parametrize(
    "name", ["models/character/tempo.joblib", "models/character/mood.joblib", "features/timbre.py", "audio/new.py"]
)
def test_a_change_to_the_code_or_its_parts_renews_the_results(files, heard, tmp_path, monkeypatch, name):
    monkeypatch.setattr(index, "_PACKAGE", tmp_path)
    part = write(tmp_path / name, b"old")
    look_up(files)
    part.write_bytes(b"new")
    look_up(files)
    assert len(heard) == 4


def test_every_pattern_of_the_code_names_a_file():
    assert [pattern for pattern in index._ANALYSIS_CODE if not any(ROOT.glob(pattern))] == []


def test_an_interruption_keeps_what_was_heard(files, heard):
    def interrupted():
        with Index("light", print, jobs=1) as opened:
            for _ in opened.entries(files):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    look_up(files)
    assert heard == ["chamber.wav", "garage.wav"]


@pytest.mark.parametrize("damage", ["zeros", "cut", "digit", *range(12)])
def test_damage_changes_no_result_and_heals(files, heard, index_file, damage):
    expected, data = look_up(files), index_file.read_bytes()
    if isinstance(damage, int):
        noisy, random = np.frombuffer(data, np.uint8).copy(), np.random.default_rng(damage)
        noisy[random.choice(np.flatnonzero(noisy[100:]) + 100, 3 * damage + 1)] ^= 0x15
        data = noisy.tobytes()
    cases = {"zeros": bytes(len(data)), "cut": data[:5000], "digit": data.replace(b'"seconds": 8', b'"seconds": 9')}
    index_file.write_bytes(cases.get(damage, data))
    assert look_up(files) == look_up(files) == expected
    heard.clear()
    assert (look_up(files), heard) == (expected, [])


def test_a_locked_index_is_waited_for_once(files, index_file, monkeypatch):
    expected, notes = look_up(files), []
    monkeypatch.setattr(store, "_LOCK_SECONDS", 0.05)
    with closing(sqlite3.connect(index_file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert look_up(files, notes=notes) == expected
    assert ["locked" in note for note in notes] == [True]


def test_results_that_went_unused_for_half_a_year_are_dropped(files, heard, monkeypatch):
    look_up(files[:1], "plsa")
    look_up(files[1:])
    later = time.time() + 200 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    look_up(files[1:])
    look_up(files[:1], "plsa")
    assert heard == ["chamber.wav", "garage.wav", "chamber.wav"]


def test_a_cache_that_is_full_or_cannot_be_made_costs_one_line(files):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    full = genred("classify", *files, *LIGHT, preexec_fn=limit)
    blocked = genred("classify", *files, *LIGHT, env=os.environ | {"GENRED_CACHE": str(files[0] / "cache")})
    assert full.stdout == blocked.stdout == genred("classify", *files, *LIGHT).stdout
    for result in (full, blocked):
        (line,) = result.stderr.splitlines()
        assert "GENRED_CACHE" in line


def test_commands_share_the_index_and_may_run_at_once(library):
    command = [*GENRED, "classify", library, *LIGHT, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with running(command, **pipes) as first, running(command, **pipes) as second:
        assert first.communicate() == second.communicate()
        assert first.returncode == second.returncode == 0
    for arguments in (["playlist"], ["tag"], ["similar", library / "chamber/1.mp3"]):
        assert "listening" not in genred(*arguments, library / "garage", *LIGHT).stderr


def test_a_pipe_and_no_index_leave_nothing_behind(files, index_file):
    (expected,) = json_lines(genred("classify", files[0], *LIGHT, "--json", "--no-index"))
    assert not index_file.exists()
    with running(["cat", files[0]], stdout=subprocess.PIPE) as cat:
        (piped,) = json_lines(genred("classify", "/dev/stdin", *LIGHT, "--json", stdin=cat.stdout))
    assert piped["scores"] == pytest.approx(expected["scores"], abs=1e-3)


def test_csv_has_the_results_and_errors_as_text(small_model, tmp_path):
    write(tmp_path / '=1+1,"a".wav', music("dance", 30))
    write(tmp_path / "empty.mp3", b"")
    classify = ["classify", '=1+1,"a".wav', "empty.mp3", "-m", small_model]
    song, empty = csv.DictReader(genred(*classify, "--csv", cwd=tmp_path, code=1).stdout.splitlines())
    expected = json_lines(genred(*classify, "--json", cwd=tmp_path, code=1))[0]
    assert (song["path"], song["genre"], song["error"]) == ('\'=1+1,"a".wav', "dance", "")
    for name in ("confidence", "tempo", "energy", "valence", "seconds"):
        assert float(song[name]) == pytest.approx(expected[name], abs=1e-3)
    assert (empty["genre"], empty["error"]) == ("", "the file is empty")
    track, _ = csv.DictReader(genred(*classify, "--csv", "--tracks", cwd=tmp_path, code=1).stdout.splitlines())
    assert (track["genre"], float(track["end"])) == ("dance", 30)
    assert "choose one" in refusal(*classify, "--csv", "--json", code=2)
