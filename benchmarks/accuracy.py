"""The model card's figures for a bundled model, on the test parts."""

import argparse
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import DATA, markdown
from programme import running_order, stability

from genred.audio.decode import load, load_samples
from genred.models import Classifier, Listening, load_model
from genred.training.data import effects
from genred.training.data.manifest import read_manifest
from genred.training.evaluation import tables
from genred.training.evaluation.evaluate import Evaluation, Outcome
from genred.training.evaluation.measures import interval, measure
from genred.training.workers import Workers
from genred.units import HOP, RATE

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from sounds import BACKGROUNDS, TEST_VOICES, prompts

model_named = cache(load_model)


def test_part(name):
    return [clip for clip in read_manifest(DATA / name / "manifest.csv") if clip.split == "test"]


def through_a_room(sound, random):
    rooms = sorted((DATA / "rooms/test").iterdir())
    noises = [clip.path for clip in test_part("noise") if clip.path.parent.name in BACKGROUNDS]
    sound = effects.convolve(sound, load_samples(rooms[random.integers(len(rooms))], most_seconds=10))
    sound = effects.band_pass(sound, random.uniform(80, 250), random.uniform(5000, 7500))
    sound = effects.add_noise(sound, load(noises[random.integers(len(noises))]), random.uniform(12, 25), random)
    return sound * 0.05 / effects.rms(sound)


CONDITIONS = {
    "as it is": lambda sound, random: sound,
    "through rooms": through_a_room,
    "the middle 5 s": lambda sound, random: sound[len(sound) // 2 - 5 * RATE // 2 :][: 5 * RATE],
    "25 dB quieter, 16 bits": lambda sound, random: np.round(sound * 10 ** (-25 / 20) * 32768) / 32768,
    "compressed 4:1, 48 kb/s AAC": lambda sound, random: effects.through_codec(
        effects.compress(sound, 4, 0.15), form="adts", codec="aac", rate=44100, bit_rate=48_000
    ),
    "sampled at 8 kHz": lambda sound, random: effects.narrow_band(sound, 8000),
}


def summarise(name, condition, job):
    seed, source = job
    random = np.random.default_rng(seed)
    sound = load(source) if isinstance(source, Path) else prompts(source, 15, random)
    classifier = Classifier(model_named(name))
    classifier.feed(CONDITIONS[condition](sound, random), RATE)
    return classifier.summary()


def summaries(name, sources, condition="as it is"):
    return list(Workers().map(partial(summarise, name, condition), list(enumerate(sources)), ""))


def figures(name, clips, condition="as it is"):
    results = summaries(name, [clip.path for clip in clips], condition)
    return measure(Evaluation(name, "", list(map(Outcome, clips, results))))


def share(flags):
    low, high = interval(sum(flags), len(flags))
    return f"{np.mean(flags):.1%} ({sum(flags)}/{len(flags)}; {100 * low:.0f}-{100 * high:.0f})"


def programme(name, steadiness):
    clips = test_part("gtzan")
    clips = [clips[index] for index in running_order([clip.genre for clip in clips], 0)]
    classifier = Classifier(model_named(name), Listening(steadiness=steadiness))
    labels, lengths = [], []
    for clip in clips:
        sound = load(clip.path)
        labels += [reading.genre for reading in classifier.feed(sound, RATE)]
        lengths.append(len(sound) // HOP)
    return stability(labels, [clip.genre for clip in clips], lengths)


def main(name):
    gtzan = test_part("gtzan")
    results = {condition: figures(name, gtzan, condition) for condition in CONDITIONS}
    overview = tables.overview([result | {"name": condition} for condition, result in results.items()])
    print(markdown(["GTZAN test", *overview.headings[1:]], overview.rows))
    table = tables.per_genre(figures(name, gtzan + test_part("emotify")))
    print(markdown(table.headings, table.rows))
    rows = [
        [
            "music clips called music",
            share([s.state == "music" for s in summaries(name, [c.path for c in gtzan + test_part("emotify")])]),
        ]
    ]
    for title, sources in {
        "GTZAN speech": [clip.path for clip in test_part("speech")],
        "two held-out Asterisk speakers": [*TEST_VOICES] * 20,
        "ESC-10 noise": [clip.path for clip in test_part("noise")],
    }.items():
        rows.append([f"{title} given no genre", share([summary.genre is None for summary in summaries(name, sources)])])
    print(markdown(["Detector", "Right"], rows))
    settings = 0, 0.5, 1
    stable = list(Workers().map(partial(programme, name), settings, ""))
    rows = [
        [setting, *(f"{value:.2f}" for value in row.values())] for setting, row in zip(settings, stable, strict=True)
    ]
    print(markdown(["steadiness", *stable[0]], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="default")
    import accuracy  # workers can unpickle its functions only under their module's real name

    accuracy.main(parser.parse_args().model)
