"""The detector on what stations and rooms do to real recordings."""

import numpy as np
import pytest

from genred.audio.decode import load
from genred.models import Classifier
from genred.training.data import effects
from genred.training.data.manifest import read_manifest
from support.models import model_named
from support.needs import beside_the_data, data

pytestmark = pytest.mark.needs_data


def held_out(name, genre=None):
    clips = [clip for clip in read_manifest(data(f"{name}/manifest.csv")) if clip.split == "test"]
    return [clip for clip in clips if genre in (None, clip.genre)]


def readings(sounds):
    return [reading for sound in sounds for reading in Classifier(model_named("light")).feed(sound, 16000)]


def test_dense_metal_after_a_compressor_is_music():
    crushed = [effects.compress(load(clip.path), 8, 0.1, crest=2) for clip in held_out("gtzan", "metal")]
    assert np.mean([reading.state != "music" for reading in readings(crushed)]) <= 0.005
    assert np.mean([r.state != "music" for r in readings([load(beside_the_data("cases/loud_metal.mp3"))])]) <= 0.02


def test_an_advert_gets_no_genre():
    random = np.random.default_rng(0)
    voices = [load(clip.path) for clip in held_out("speech")]
    adverts = [
        effects.add_noise(voices[number % len(voices)], load(bed.path), random.uniform(3, 9), random)
        for number, bed in enumerate(held_out("gtzan")[::7])
    ]
    assert np.mean([reading.genre is not None for reading in readings(adverts)]) <= 0.04


def test_music_under_a_crowd_is_seldom_named_wrongly():
    random = np.random.default_rng(0)
    voices = [load(clip.path) for clip in held_out("speech")[:8]]
    wrong = []
    for clip in held_out("gtzan")[::5]:
        music = load(clip.path)
        heard = readings([effects.add_noise(music, effects.babble(voices, len(music), random), 0, random)])
        wrong += [reading.genre not in (None, clip.genre) for reading in heard]
    assert np.mean(wrong) <= 0.15
