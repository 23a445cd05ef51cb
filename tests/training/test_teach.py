"""`train --from`, and what `train` says at its end."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from genred.models import Classifier, classify_file, load_model, save_model
from genred.training.data.clip import Clip
from genred.training.data.library import read_library
from genred.training.data.manifest import read_manifest
from genred.training.debrief import debrief_teaching
from genred.training.fit import Predictions
from genred.training.recipe import load_recipe
from genred.training.teach import Taught, teach
from genred.training.train import train
from genred.training.workers import ALONE, Workers
from support.library import write_library
from support.models import model_named, need_musicnn
from support.music import GENRES, music
from support.needs import beside_the_data, data
from support.processes import genred, refusal
from support.sound import write


def taught(base, folder):
    return teach(base, read_library([folder], ALONE), ALONE, name="taught")


def summary(model, genre):
    classifier = Classifier(model)
    classifier.feed(music(genre, 20), 16000)
    return classifier.summary()


@pytest.mark.parametrize("recipe", ["light", "plsa", "gmm"])
def test_a_genre_that_was_left_out_is_taught_back(recipe, library, tmp_path):
    base = train(read_library([library], ALONE), load_recipe(recipe, ["copies=2"]), ALONE)
    shutil.rmtree(library)
    save_model(taught(base, write_library(tmp_path / "more", ["dance"])).model, tmp_path / "taught.joblib")
    model = load_model(tmp_path / "taught.joblib")
    assert model.labels == ["chamber", "garage", "dance"]
    assert [summary(model, genre).genre for genre in GENRES] == list(GENRES)
    live = Classifier(model).feed(music("dance", 20), 16000)[-1]
    assert (live.genre, sum(live.scores.values())) == ("dance", pytest.approx(1))


def test_the_old_genres_keep_their_odds_through_two_lessons(tmp_path):
    base = model_named("light")
    once = taught(base, write_library(tmp_path / "one", ["dance"])).model
    twice = taught(once, write_library(tmp_path / "two", ["garage"])).model
    assert twice.trained_on["taught"] == {"dance": 5, "garage": 5}
    assert [summary(twice, genre).genre for genre in ("dance", "garage")] == ["dance", "garage"]
    before, after = (np.array([summary(model, "chamber").scores[g] for g in base.labels]) for model in (base, twice))
    np.testing.assert_allclose(after / after.sum(), before, atol=1e-4)


def test_the_command_corrects_a_genre_in_another_spelling_and_says_what_changed(tmp_path):
    folder, model = write_library(tmp_path / "lesson", ["garage", "chamber"]), tmp_path / "mine.joblib"
    (folder / "garage").rename(folder / "Hip-Hop")
    write(folder / "Broken/1.mp3", b"not audio" * 99)
    write(folder / "polka/1.wav", music("dance", 12))
    result = genred("train", folder, "--from", "light", "-o", model)
    assert "Corrected hiphop: 5 of its 5 files are right when held out. Before, 0 were." in result.stdout
    assert "Added chamber: 5 of its 5 files are right when held out. Before, they were taken for " in result.stdout
    assert "Added polka. It was not measured: that takes two files, by different artists." in result.stdout
    assert float(re.search(r"falls by (\S+) points", result.stdout)[1]) < 2
    assert "1.mp3: not audio" in result.stderr
    assert json.loads(genred("model", "info", model, "--json").stdout)["labels"][17:] == ["chamber", "polka"]
    assert classify_file(write(tmp_path / "new.wav", music("garage", 20)), model).genre == "hiphop"
    scored = json.loads(genred("evaluate", folder, "--model", model, "--json").stdout)
    assert scored["accuracy"] == 1


@pytest.mark.parametrize(("wrong", "is_learnt"), [(1, True), (4, False)])
def test_a_lesson_that_did_not_take_says_so_and_blames_no_file(wrong, is_learnt, tmp_path):
    clips = [Clip(tmp_path / f"{number}.mp3", "techno") for number in range(5)]
    after = Predictions(clips, ["disco", "techno"], np.eye(2)[[0] * wrong + [1] * (5 - wrong)])
    words = debrief_teaching(Taught(None, ["techno"], Predictions(clips, ["disco"], np.ones((5, 1))), after, 0.01))
    assert ("0.mp3: labelled techno" in words, "often miss other music of techno" in words) == (
        is_learnt,
        not is_learnt,
    )


def test_wrong_lessons_are_refused(library, tmp_path):
    teach_light = ["train", "--from", "light", "-o", tmp_path / "mine.joblib"]
    assert "leave out --recipe" in refusal(*teach_light, library, "--recipe", "plsa", code=2)
    write(tmp_path / "quiet/jazz/1.wav", np.zeros(80_000))
    assert "none of the files can be learnt from" in genred(*teach_light, tmp_path / "quiet", code=2).stderr
    assert not (tmp_path / "mine.joblib").exists()


def test_training_ends_with_its_accuracy_its_confusions_and_the_misfiled(tmp_path):
    folder = write_library(tmp_path / "library", GENRES)
    write(folder / "chamber/stray.wav", music("garage", 12, seed=9))
    words = genred("train", folder, "-o", tmp_path / "mine.joblib", "--recipe", "light", "--set", "copies=0").stdout
    assert "In cross-validation, it was right for 15 of 16 files (94%)." in words
    assert "chamber with garage, in 1 of 6 files" in words
    assert re.findall(r"(\w+\.\w+): labelled (\w+), sounds like (\w+)", words) == [("stray.wav", "chamber", "garage")]


@pytest.mark.needs_data
@pytest.mark.parametrize("name", ["default", "musicnn", "plsa", "treeq-lpc", "olvq1", "gmm"])
def test_a_released_model_can_be_taught(name, tmp_path):
    if name == "musicnn":
        need_musicnn()
    base = load_model(beside_the_data("released/2dfd0c3") / f"{name}.joblib")
    lesson = taught(base, write_library(tmp_path, ["chamber"]))
    assert (summary(lesson.model, "chamber").genre, lesson.lost) == ("chamber", None)
    song = data("gtzan/metal/metal.00020.mp3")
    assert classify_file(song, lesson.model).scores["chamber"] < 0.05


@pytest.mark.needs_data
def test_a_corrected_recording_is_right_from_then_on_and_others_stay(tmp_path):
    base, clips = model_named("light"), [c for c in read_manifest(data("gtzan/manifest.csv")) if c.split == "test"]
    corrected = [next(clip for clip in clips if clip.genre == genre) for genre in ("metal", "jazz", "hiphop")]
    for clip in corrected:
        write(tmp_path / "soul" / clip.path.name, clip.path.read_bytes())
    model = taught(base, tmp_path).model
    assert [classify_file(clip.path, model).genre for clip in corrected] == ["soul"] * 3
    others = [clip.path for clip in clips[5::8]]
    assert np.mean([classify_file(path, model).genre != classify_file(path, base).genre for path in others]) < 0.1


def test_one_artists_files_are_not_scored_against_each_other(library, small_model):
    clips = read_library([library], ALONE)
    clips = [replace(clip, artist="one" if clip.genre == "garage" else clip.path.name) for clip in clips]
    result = teach(load_model(small_model), clips, ALONE, name="taught")
    assert {clip.genre for clip in result.after.clips} == {"chamber"}
    assert "garage. It was not measured" in debrief_teaching(result)


def test_training_says_which_genres_have_one_artist(library, capsys):
    clips = [replace(clip, artist="one" * (clip.genre == "garage")) for clip in read_library([library], ALONE)]
    train(clips, load_recipe("treeq"), Workers(jobs=1, quiet=False))
    assert "one artist made all of garage, so" in capsys.readouterr().err
