"""What the accuracy benchmarks do to their audio. Rooms, noises and voices come from the test parts."""

import sys
from functools import cache, partial
from pathlib import Path

import numpy as np

from genred.audio.decode import load, load_samples
from genred.common.units import RATE
from genred.models import Classifier, load_model
from genred.training.data import effects
from genred.training.data.effects import Codec
from genred.training.workers import Workers

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
import corpus

MODELS = ("musicnn", "light")
model_named = cache(load_model)
voices, backgrounds = cache(corpus.voices), cache(corpus.backgrounds)


def through_a_room(sound, random, part="test"):
    response = load_samples(random.choice(corpus.rooms(part)), most_seconds=10)
    sound = effects.band_pass(effects.convolve(sound, response), random.uniform(80, 250), random.uniform(5000, 7500))
    sound = effects.add_noise(sound, load(random.choice(backgrounds(part))), random.uniform(12, 25), random)
    return sound * 0.05 / effects.rms(sound)


def among_eight_voices(decibels_down, sound, random, part="test"):
    talking = [voices(part)[index].samples for index in random.choice(len(voices(part)), 8, replace=False)]
    return effects.add_noise(sound, effects.babble(talking, len(sound), random), decibels_down, random)


def under_talk(decibels_down, bed, random):
    voice = effects.looped(voices("test")[random.integers(len(voices("test")))].samples, len(bed), random)
    return effects.add_noise(voice, bed, decibels_down, random)


def crushed(sound, random):
    return effects.compress(sound, 8, 0.1, crest=2.5)


def coded(codec, sound, random):
    return effects.through_codec(sound, codec)


CONDITIONS = {
    "as it is": lambda sound, random: sound,
    "32 kb/s MP3": partial(coded, Codec("mp3", "libmp3lame", 22050, 32_000)),
    "48 kb/s AAC": partial(coded, Codec("adts", "aac", 44100, 48_000)),
    "crushed 8:1": crushed,
    "through rooms": through_a_room,
    "the middle 5 s": lambda sound, random: sound[len(sound) // 2 - 5 * RATE // 2 :][: 5 * RATE],
    "25 dB quieter, 16 bits": lambda sound, random: np.round(sound * 10 ** (-25 / 20) * 32768) / 32768,
    "sampled at 8 kHz": lambda sound, random: effects.narrow_band(sound, 8000),
    "eight voices 6 dB under": partial(among_eight_voices, 6),
    "eight voices as loud": partial(among_eight_voices, 0),
    **{f"talk {decibels} dB above": partial(under_talk, decibels) for decibels in (3, 6, 9)},
    "talk 3 dB above, crushed": lambda sound, random: crushed(under_talk(3, sound, random), random),
}


def _hear(models, condition, job):
    seed, source = job
    sound = CONDITIONS[condition](load(source) if isinstance(source, Path) else source, np.random.default_rng(seed))
    results = []
    for name in models:
        classifier = Classifier(model_named(name))
        readings = [(reading.state, reading.genre) for reading in classifier.feed(sound, RATE)]
        results.append((classifier.summary(), readings))
    return results


def hear(sources, condition="as it is", models=MODELS):
    """For each model, each path's or array's summary, and its (state, genre) hop by hop as a new stream."""
    results = Workers().map(partial(_hear, models, condition), list(enumerate(sources)), "")
    return dict(zip(models, zip(*results, strict=True), strict=True))
