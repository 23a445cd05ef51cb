"""What is not music gets no genre, with any model."""

import numpy as np
import pytest

from genred.models import Classifier, Listening, bundled_models
from genred.models.catalogue import inspect_model
from genred.training.data import effects
from genred.training.data.feature_store import bundled_detector
from support.models import model_named
from support.music import GENRES, music
from support.sound import real, tone

TIMES = np.arange(12 * 16000) / 16000
RANDOM = np.random.default_rng(7)
NOT_MUSIC = {
    "digital silence": 0 * TIMES,
    "an offset": 0 * TIMES + 0.2,
    "hum": sum(0.1 / n * np.sin(2 * np.pi * 50 * n * TIMES) for n in (1, 2, 3, 5, 7)),
    "buzz": 0.1 * np.sign(np.sin(2 * np.pi * 60 * TIMES)),
    "a tone": tone(1000, 12),
    "concert pitch": tone(440, 12),
    "white noise": RANDOM.normal(0, 0.1, len(TIMES)),
    "an empty room": effects.band_pass(np.cumsum(RANDOM.normal(0, 3e-4, len(TIMES))), 60, 6000) + tone(100, 12) / 900,
}


@pytest.mark.parametrize("name", ["light", "plsa"])
@pytest.mark.parametrize("sound", NOT_MUSIC.values(), ids=NOT_MUSIC)
def test_never_a_genre(sound, name):
    classifier = Classifier(model_named(name))
    readings = classifier.feed(sound, 16000)
    assert {reading.genre for reading in readings} == {None}
    assert classifier.summary().state in ("noise", "silence")


def test_every_bundled_model_has_the_detector_that_new_ones_get():
    for name in bundled_models():
        np.testing.assert_array_equal(
            inspect_model(name).detector.network.weights[0], bundled_detector().network.weights[0]
        )


def test_a_quiet_passage_is_music_with_the_same_scores():
    loud, quiet = Classifier("light"), Classifier("light")
    loud.feed(music("dance", 40), 16000)
    quiet.feed(music("dance", 40) / 50, 16000)
    assert quiet.summary().state == "music"
    assert quiet.summary().scores == pytest.approx(loud.summary().scores, abs=0.02)


@pytest.mark.parametrize("genre", GENRES)
def test_the_synthetic_music_of_these_tests_is_music(genre):
    assert {reading.state for reading in Classifier("light").feed(music(genre, 20), 16000)[2:]} == {"music"}


def test_noise_is_a_break_after_which_the_window_starts_afresh(small_model):
    classifier = Classifier(small_model, Listening(window=60))
    assert classifier.feed(music("garage", 30), 16000)[-1].genre == "garage"
    hiss = classifier.feed(NOT_MUSIC["white noise"], 16000)
    assert {(reading.state, reading.genre, len(reading.scores)) for reading in hiss[-10:]} == {("noise", None, 0)}
    after = classifier.feed(music("chamber", 12), 16000)[-1]
    assert (after.genre, after.scores["garage"] < 0.1) == ("chamber", True)


@pytest.mark.needs_data
def test_speech_is_a_break_after_which_the_window_starts_afresh():
    classifier = Classifier("light", Listening(window=60))
    assert classifier.feed(real("gtzan/metal/metal.00010.mp3"), 16000)[-1].genre == "metal"
    talk = classifier.feed(real("speech/acomic.mp3")[: 10 * 16000], 16000)
    assert {(reading.state, reading.genre, len(reading.scores)) for reading in talk[-10:]} == {("speech", None, 0)}
    after = classifier.feed(real("clips/brahms-hungarian-dance-5.ogg")[16000 : 13 * 16000], 16000)[-1]
    assert (after.genre, after.scores["metal"] < 0.02) == ("classical", True)


def test_the_silence_level_is_a_setting():
    classifier = Classifier("light", Listening(silence_db=-40, silence_seconds=0))
    assert classifier.feed(music(seconds=4) / 100, 16000)[-1].state == "silence"


@pytest.mark.parametrize("name", ["musicnn", "light"])
def test_the_bundled_models_know_seventeen_genres(name):
    assert " ".join(inspect_model(name).labels) == (
        "ambient blues classical country disco easy-listening electronic folk hiphop jazz latin metal pop punk reggae "
        "rock soul"
    )
