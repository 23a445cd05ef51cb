"""Builds training/data/detector.joblib from the train and valid parts of the data. With --validate it only measures."""

import sys
from pathlib import Path

import joblib
import numpy as np
from sounds import BACKGROUNDS, DATA, TRAINING_VOICES, like_the_data, prompts, synthetic_noise

from genred.audio.decode import load
from genred.features.batch import Batch
from genred.features.texture import Texture
from genred.models.artifact import pack
from genred.models.detector import SOUNDS, Detector
from genred.models.gate import SILENCE_DB, Gate
from genred.models.projection import Projection
from genred.training.data import effects
from genred.training.data.augment import Surroundings
from genred.training.data.library import for_training
from genred.training.data.manifest import read_manifest
from genred.training.data.recordings import DETECTOR_FILE, in_blocks
from genred.training.parts.network import fit_network
from genred.training.parts.projections import standardiser
from genred.training.workers import Workers, one_thread
from genred.units import HOP, RATE

ROWS = {"music": 130_000, "speech": 60_000, "noise": 70_000}
PROFILE_SIZE = 128
SHRINKAGE = 0.7
clips = {
    name: for_training(read_manifest(DATA / name / "manifest.csv")) for name in ("gtzan", "emotify", "speech", "noise")
}
music = clips["gtzan"] + clips["emotify"]
backgrounds = [clip.path for clip in clips["noise"] if clip.path.parent.name in BACKGROUNDS]
surroundings = Surroundings(sorted((DATA / "rooms/train").iterdir()), backgrounds)


def excerpt(sound, seconds, random):
    return sound[random.integers(max(1, len(sound) - seconds * RATE)) :][: seconds * RATE]


def music_versions(path, random):
    sound = load(path)
    return [sound, *(surroundings.alter(excerpt(sound, 15, random), copy, random) for copy in range(4))]


def speech_versions(source, random):
    sound = load(source) if isinstance(source, Path) else like_the_data(prompts(source, 30, random))
    versions = [sound]
    for copy in range(24 if isinstance(source, Path) else 8):
        voice = effects.change_speed(excerpt(sound, 15, random), effects.log_uniform(random, 0.75, 1.15))
        if random.random() < 0.15:  # a presenter over a music bed
            voice = effects.add_noise(
                voice, load(music[random.integers(len(music))].path), random.uniform(16, 28), random
            )
        versions.append(surroundings.alter(voice, copy, random))
    return versions


def noise_versions(source, random):
    if source is None:
        sound = synthetic_noise(10, random)
        coded = like_the_data(sound)
        return [sound, coded, surroundings.alter(coded, random.integers(2), random)]
    versions = [sound := load(source)]
    for copy in range(10):
        noise = effects.change_speed(sound, effects.log_uniform(random, 0.65, 1.4))
        noise = effects.colour(np.concatenate((noise, sound[::-1] if copy % 3 == 0 else noise)), random, 5)
        versions.append(surroundings.alter(noise, copy, random))
    return versions


def describe(job):
    """For each version of a sound, a column of levels and then its rows."""
    seed, (sound_class, source, _) = job
    maker = {"music": music_versions, "speech": speech_versions, "noise": noise_versions}[sound_class]
    described = []
    for version in maker(source, np.random.default_rng(seed)):
        hops, memory = version.reshape(-1, HOP), {}
        rows = np.concatenate([Texture().process(Batch(block[None], [memory]))[0, :, 0] for block in in_blocks(hops)])
        described.append(np.column_stack((10 * np.log10(np.square(hops).mean(axis=1) + 1e-12), rows)))
    return described


def sounding(versions):
    return np.concatenate([version[version[:, 0] >= SILENCE_DB, 1:] for version in versions])


def fit(examples):
    random = np.random.default_rng(0)
    pools = [sounding([v for (kind, *_), versions in examples if kind == name for v in versions]) for name in SOUNDS]
    rows = np.concatenate(
        [pool[random.integers(len(pool), size=ROWS[name])] for name, pool in zip(SOUNDS, pools, strict=True)]
    )
    scaling = standardiser(rows)
    classes = np.repeat(range(3), list(ROWS.values()))
    layers = fit_network(scaling.apply(rows), classes, hidden=96, steps=5000, dropout=0.2, smoothing=0.02, seed=0)

    at_large = standardiser(pools[0])
    windows = at_large.apply(pools[0][: len(pools[0]) // 20 * 20]).reshape(-1, 20, rows.shape[1]).mean(axis=1)
    variances, directions = (part[..., ::-1] for part in np.linalg.eigh(np.cov(windows.T)))
    whitening = (directions / np.sqrt(variances + SHRINKAGE * variances.mean()))[:, :PROFILE_SIZE].astype(np.float32)
    background = Projection(at_large.mean, at_large.scale, [whitening], [np.zeros(PROFILE_SIZE, np.float32)])
    return Detector(Texture(), Projection(scaling.mean, scaling.scale, *layers), background)


def validate(examples):
    """Three folds that keep artists, speakers and recordings apart."""
    from scipy.special import softmax

    names = sorted({group for (*_, group), _ in examples})
    fold_of = dict(zip(names, np.random.default_rng(0).integers(3, size=len(names)), strict=True))
    right = {}
    for fold in range(3):
        detector = fit([example for example in examples if fold_of[example[0][2]] != fold])
        for (kind, source, group), versions in examples:
            for number, version in enumerate(versions if fold_of[group] == fold else []):
                passages = Gate().run(version[:, 0], softmax(detector.network.apply(version[:, 1:]), axis=1))
                states = [passage.state for passage in passages if passage.state != "silence"] or [kind]
                key = kind, "recorded" if isinstance(source, Path) else "other", "altered" if number else "as is"
                right.setdefault(key, []).append(
                    (max(set(states), key=states.count) == kind, states.count(kind) / len(states))
                )
    for key, results in sorted(right.items()):
        print(*key, len(results), "clips, hops right:", np.mean(results, axis=0).round(3))


if __name__ == "__main__":
    sources = [("music", clip.path, clip.artist or clip.path.name) for clip in music]
    sources += [(clip.genre, clip.path, clip.artist) for clip in clips["speech"] + clips["noise"]]
    sources += [("speech", voice, voice.rpartition("_")[2]) for voice in TRAINING_VOICES for _ in range(12)]
    sources += [("noise", None, f"synthetic {number}") for number in range(600)]
    examples = list(
        zip(sources, Workers(quiet=False).map(describe, list(enumerate(sources)), "Listening"), strict=True)
    )
    with one_thread():
        if "--validate" in sys.argv:
            validate(examples)
        else:
            joblib.dump(pack(fit(examples)), DETECTOR_FILE, protocol=4)
