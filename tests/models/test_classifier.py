import numpy as np
import pytest

from genred.errors import UsageError
from genred.models import AudioError, Classifier, Listening, classify_file
from genred.models.window import Window
from support.needs import data
from support.sound import BRAHMS, real, resampled


def test_arrays_at_any_rate_agree_with_the_file():
    classifier = Classifier()
    sound = (resampled(real(), 48000) * 32767).astype(np.int16)
    readings = classifier.feed(np.column_stack([sound, sound]), 48000)
    assert (readings[40].position, readings[40].state, readings[40].genre) == (20.5, "music", "classical")
    assert sum(readings[40].scores.values()) == pytest.approx(1, abs=1e-5)
    assert readings[40].confidence == readings[40].scores["classical"]
    assert classifier.summary().scores == pytest.approx(classify_file(data(BRAHMS)).scores, abs=0.03)


def test_a_short_rest_keeps_the_genre_and_a_long_one_is_silence():
    classifier = Classifier()
    classifier.feed(real()[: 10 * 16000], 16000)
    readings = classifier.feed(np.zeros(3 * 16000), 16000)
    assert [(r.state, r.genre) for r in readings] == [("music", "classical")] * 3 + [("silence", None)] * 3
    assert (readings[-1].scores, readings[-1].level_db) == ({}, pytest.approx(-120))


def test_the_window_forgets():
    metal = real("gtzan/metal/metal.00010.mp3")[: 15 * 16000]
    after_brahms, alone = Classifier(listening=Listening(window=3)), Classifier(listening=Listening(window=3))
    after_brahms.feed(real()[: 10 * 16000], 16000)
    assert after_brahms.feed(metal, 16000)[-1].scores == pytest.approx(alone.feed(metal, 16000)[-1].scores, abs=1e-3)


def test_the_running_sum_does_not_drift():
    vectors = np.random.default_rng(0).normal(0, 100, (20_000, 4)).astype(np.float32)
    window = Window(20)
    for vector in vectors:
        window.push(vector)
    np.testing.assert_allclose(window.sum, vectors[-20:].sum(axis=0, dtype=float), atol=1e-8)


@pytest.mark.parametrize(
    "samples", [np.zeros((2, 16000)), np.zeros((4, 4, 4)), np.zeros(9, np.int64), b"bytes"], ids=range(4)
)
def test_arrays_that_would_be_misread_are_refused(samples):
    with pytest.raises(AudioError, match="samples must"):
        Classifier().feed(samples, 16000)


def test_settings_out_of_range_are_quoted():
    with pytest.raises(UsageError, match="not -3"):
        Listening(window=-3)
