"""A user's own model, from a small library with no artist names and no outside data."""

import numpy as np
import pytest

from genred.errors import UsageError
from genred.models import Classifier, classify_file
from genred.training.data import effects
from genred.training.data.augment import Augment, cut_excerpts
from genred.training.data.clip import Clip
from genred.training.recipe import load_recipe
from genred.training.train import train
from genred.training.workers import Workers
from support.music import music
from support.needs import data
from support.sound import real, tone, write

KNOWN = ("classical", "hiphop", "metal")


def clips(genres, numbers):
    return [Clip(data(f"gtzan/{genre}/{genre}.{number:05}.mp3"), genre) for genre in genres for number in numbers]


@pytest.mark.needs_data
def test_it_names_its_own_genres_and_few_others():
    model = train(clips(KNOWN, range(3, 100, 10)), load_recipe("light"), Workers())
    own = [classify_file(clip.path, model).genre == clip.genre for clip in clips(KNOWN, range(8, 100, 10))]
    others = clips(("blues", "country", "disco", "jazz", "pop", "reggae", "rock"), range(8, 100, 10))
    assert np.mean(own) >= 0.7
    assert np.mean([classify_file(clip.path, model).genre is not None for clip in others]) <= 0.25


@pytest.mark.needs_data
def test_it_knows_speech_without_having_been_given_any(small_model):
    classifier = Classifier(small_model)
    classifier.feed(real("speech/acomic.mp3"), 16000)
    assert (classifier.summary().state, classifier.summary().genre) == ("speech", None)


def test_real_rooms_are_used_when_given(tmp_path):
    write(tmp_path / "rooms/echo.wav", np.concatenate(([0.5], np.zeros(3999), [0.5])))
    sound = music(seconds=4)

    def copies(augment):
        return [augment.augmenter().augment(sound, 1, np.random.default_rng(seed)) for seed in range(3)]

    simulated, again, given = copies(Augment()), copies(Augment()), copies(Augment(rooms=str(tmp_path / "rooms")))
    assert all(map(np.array_equal, simulated, again))
    assert not any(map(np.array_equal, simulated, given))


def test_copies_on_air_go_through_several_codecs(monkeypatch):
    used, encode = [], effects.through_codec
    monkeypatch.setattr(effects, "through_codec", lambda sound, codec: used.append(codec) or encode(sound, codec))
    sound = music(seconds=2)
    for seed in range(20):
        copy = Augment().augmenter().augment(sound, 0, np.random.default_rng(seed))
        assert 0.4 < effects.rms(copy) / effects.rms(sound) < 1.1
    assert {codec.encoder for codec in used} == {"libmp3lame", "aac", "libopus"}


def test_a_bad_room_is_named(tmp_path):
    write(tmp_path / "silent.wav", 0 * tone(440, 1))
    with pytest.raises(UsageError, match=r"silent\.wav: it is silent"):
        Augment(rooms=str(tmp_path)).augmenter()


def test_excerpts_do_not_depend_on_the_blocks():
    hops = np.arange(100 * 3).reshape(100, 3)
    first, last = cut_excerpts(np.split(hops, [7, 30, 31, 90]), [5, 70])
    assert (first.tolist(), last.tolist()) == (hops[5:35].ravel().tolist(), hops[70:].ravel().tolist())
