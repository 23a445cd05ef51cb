from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.models import Summary
from genred.training.data.clip import Clip
from genred.training.data.feature_store import Survey
from genred.training.data.library import read_library
from genred.training.evaluation.evaluate import Evaluation, Outcome
from genred.training.evaluation.measures import measure
from genred.training.evaluation.plans import Plan
from genred.training.evaluation.tune import tune
from genred.training.parts import words
from genred.training.recipe import load_recipe
from genred.training.workers import ALONE


@given(st.integers(0, 1000), st.sampled_from([{"folds": 4}, {"holdout": 0.3}]))
def test_no_artist_or_recording_is_on_both_sides(seed, choice):
    random = np.random.default_rng(seed)
    clips = [Clip(Path(str(n)), "abc"[n % 3], f"{n % 3}-{random.integers(8)}" if n % 7 else "") for n in range(90)]
    fingerprints = {clip.path: str(n % 85) for n, clip in enumerate(clips)}
    splits, method = Plan(seed=seed, **choice).divide(clips, Survey(clips, fingerprints, {}))
    assert "artists kept apart" in method
    for training, _, held_out, _ in splits:
        assert {clip.artist for clip in training} & {clip.artist for clip in held_out} <= {""}
        assert not {fingerprints[clip.path] for clip in training} & {fingerprints[clip.path] for clip in held_out}
        assert {clip.genre for clip in training} == set("abc")
    scored = sum(len(split.held_out) for split in splits)
    assert scored == (90 if "folds" in choice else pytest.approx(27, abs=14))


def test_measures_of_a_case_worked_by_hand():
    def outcome(genre, a, named):
        return Outcome(Clip(Path(str(a)), genre), Summary("music", 30, named, None, {"a": a, "b": 1 - a}))

    outcomes = [outcome("a", 0.95, "a"), outcome("a", 0.55, None), outcome("b", 0.75, "a"), outcome("b", 0.15, "b")]
    result = measure(Evaluation("", "", [*outcomes, Outcome(Clip(Path("talk"), "b"), Summary("speech", 30))]))
    assert (result["accuracy"], result["top2_accuracy"], result["named"], result["no_scores"]) == (0.6, 0.8, 0.6, 1)
    assert result["accuracy_when_named"] == pytest.approx(2 / 3)
    assert result["interval"] == pytest.approx([0.231, 0.882], abs=1e-3)
    assert result["calibration_error"] == pytest.approx((0.05 + 0.45 + 0.75 + 0.15) / 4)
    expected = {"accuracy": 0.8, "precision": 2 / 3, "recall": 1, "f1": 0.8, "confidence": 0.75}
    assert {key: result["per_genre"]["a"][key] for key in expected} == pytest.approx(expected)
    assert result["confusion"]["counts"] == [[2, 0, 0], [1, 1, 1]]
    assert [mistake["path"] for mistake in result["confident_mistakes"]] == ["0.75"]


def test_a_second_genre_counts_as_right_and_is_also_reported_without():
    def outcome(genre, also):
        return Outcome(Clip(Path(genre + also), genre, also=also), Summary("music", 30, "a", 0.9, {"a": 0.9, "b": 0.1}))

    result = measure(Evaluation("", "", [outcome("a", ""), outcome("b", "a"), outcome("b", ""), outcome("b", "c")]))
    assert (result["accuracy"], result["accuracy_without_also"], result["clips_with_also"]) == (0.5, 0.25, 2)
    assert (result["accuracy_when_named"], result["confusion"]["counts"]) == (0.5, [[2, 0], [2, 0]])
    assert sorted(mistake["path"] for mistake in result["confident_mistakes"]) == ["b", "bc"]


def test_tuning_fits_the_vocabulary_again_only_for_settings_that_change_it(library, monkeypatch):
    sizes, kmeans = [], words.kmeans
    monkeypatch.setattr(
        words, "kmeans", lambda rows, start, *rest: sizes.append(len(start)) or kmeans(rows, start, *rest)
    )
    choices = {"scorer.topics": [2, 3], "quantiser.words": [5]}
    steps = list(tune(load_recipe("plsa", ["words=8"]), read_library([library], ALONE), choices, Plan(folds=2), ALONE))
    assert (len(steps), sizes) == (4, [8, 8, 5, 5])
