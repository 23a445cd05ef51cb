"""Builds training/data/detector.joblib, which tells music from speech and noise, from the train and valid data.

A fifth of the artists and speakers is first held out, to print how the settings do. The saved detector uses all.
"""

import tempfile
from functools import partial

import corpus
import joblib
import numpy as np
import scenes
from scenes import MASKED, MUSIC, SCENES

from genred.audio.decode import FILE_HOPS, load
from genred.common.blocks import in_blocks
from genred.common.units import RATE
from genred.features.batch import Batch
from genred.features.texture import Texture
from genred.models.detector import CLASSES, Detector, recent_means
from genred.models.gate import SILENCE_DB, STATES, Gate
from genred.models.packing import pack
from genred.models.projection import Projection
from genred.training.data.augment import Augmenter
from genred.training.data.feature_store import DETECTOR_FILE
from genred.training.parts.network import Regularisation, fit_network
from genred.training.parts.projections import standardiser
from genred.training.workers import Workers, one_thread

# How many of each are made to fit on, and to hold out.
COUNTS = {"programme": (4000, 1000), "opening": (16_000, 4000)}
SPANS = [1, 3, 6, 12]
# Music, speech and noise. A song that is called noise sets off alarms; the opposite mistake still names no genre.
PRIORS = [1.0, 0.15, 0.12]
LEAST_CLARITY = 0.65
# Taken from the logit of masked music, so that a crowd must be about as loud as the music to hide it.
MASKING_PENALTY = 3.0
PROFILE_SIZE = 128
PROFILE_HOPS = 20
SHRINKAGE = 0.7
SETTLING_HOPS = 6
# Rap is the music nearest to talk, and metal and drones are the nearest to noise.
DRAWS = {"hiphop": 3, "metal": 3, "ambient": 3, "punk": 2, "reggae": 2, "electronic": 2}
SCENE_CLASSES = np.array([sound_class for sound_class, _, _ in SCENES.values()])
# Filled by `gather`. The workers are forked after that, so they share it.
materials = {}


def is_held_out(group):
    return corpus.hashed_fold(group, 5) == 0


def gather(voice_folder):
    """Fills `materials` with the material to fit on (False) and that to hold out (True)."""
    clips = corpus.genre_clips("train")
    loaded = corpus.load_compactly(clips)
    music = [(corpus.group_of(c), sound, DRAWS.get(c.genre, 1)) for c, sound in zip(clips, loaded, strict=True)]
    for song in corpus.songs("train"):
        if len(song.samples) > 20 * RATE:
            music.append((song.group, song.samples.astype(np.float16), 12 if "fretsonfire" in song.group else 3))
    voices = corpus.voices("train")
    for held_out in (False, True):
        # KTSA's many short parts have only a few speakers.
        its_voices = [v for v in voices if is_held_out(v.group) == held_out for _ in range(1 + 2 * (v.group != "ktsa"))]
        materials[held_out] = scenes.Material(
            [sound for group, sound, draws in music if is_held_out(group) == held_out for _ in range(draws)],
            [voice.samples for voice in its_voices],
            [load(clip.path) for clip in corpus.clips("noise", "train") if is_held_out(clip.artist) == held_out],
            Augmenter(
                corpus.rooms("train"), corpus.backgrounds("train"), corpus.write_voices(its_voices, voice_folder)
            ),
        )


def describe(kind, held_out, number):
    """A programme's rows, scenes and levels."""
    hops, scene = getattr(scenes, kind)(materials[held_out], [held_out, number])
    memory = {}
    batches = (Batch(block[None], [memory]) for block in in_blocks(hops, FILE_HOPS))
    rows = np.concatenate([Texture().process(batch)[0, :, 0] for batch in batches])
    return rows, scene, 10 * np.log10(np.square(hops).mean(axis=1) + 1e-12)


def jobs(held_out):
    return [partial(describe, kind, held_out, n) for kind, counts in COUNTS.items() for n in range(counts[held_out])]


def make_programmes():
    with tempfile.TemporaryDirectory() as folder:
        gather(folder)
        return [list(Workers().run(jobs(held_out), "Programmes")) for held_out in (False, True)]


def fresh_stream(rows):
    return Batch(rows[None], [{}])


def fit(programmes):
    """The embedding is the last hidden layer of a network for single hops. A second network reads its recent means."""
    rows, scene, level_db = map(np.concatenate, zip(*programmes, strict=True))
    sounding = level_db >= SILENCE_DB
    rows, classes = rows[sounding], SCENE_CLASSES[scene[sounding]]

    def classifier(inputs, hidden, steps, regularisation):
        scaling, targets = standardiser(inputs), np.eye(len(CLASSES))[classes]
        layers = fit_network(
            scaling.apply(inputs), targets, hidden=hidden, steps=steps, regularisation=regularisation, seed=0
        )
        return Projection(scaling.mean, scaling.scale, *layers)

    by_hop = classifier(rows, [192, 64], 40_000, Regularisation(0.15, 0.2, 0.1, 0.01, mixup=0.4))
    network = Projection(by_hop.mean, by_hop.scale, by_hop.weights[:-1], by_hop.biases[:-1])
    means = [recent_means(fresh_stream(its), network.apply(its[None]), SPANS)[0] for its, _, _ in programmes]
    context = classifier(np.concatenate(means)[sounding], [64], 16_000, Regularisation(0.1, 0.1, 0.1, 0.01))
    context.biases[-1][MASKED] -= MASKING_PENALTY
    return Detector(Texture(), network, SPANS, context, PRIORS, LEAST_CLARITY, background(programmes))


def background(programmes):
    """Whitens rows by how the windows of all music vary. Openings are too short for a window."""
    rows, scene, level_db = map(
        np.concatenate, zip(*(p for p in programmes if len(p[0]) > 2 * PROFILE_HOPS), strict=True)
    )
    music = rows[(level_db >= SILENCE_DB) & (SCENE_CLASSES[scene] == MUSIC)]
    scaling = standardiser(music)
    whole = scaling.apply(music[: len(music) - len(music) % PROFILE_HOPS])
    windows = whole.reshape(-1, PROFILE_HOPS, music.shape[1]).mean(axis=1)
    variances, directions = (part[..., ::-1] for part in np.linalg.eigh(np.cov(windows.T)))
    whitening = (directions / np.sqrt(variances + SHRINKAGE * variances.mean()))[:, :PROFILE_SIZE].astype(np.float32)
    return Projection(scaling.mean, scaling.scale, [whitening], [np.zeros(PROFILE_SIZE, np.float32)])


def validate(detector, programmes):
    """Each scene's share of time in each state, once it has played for three seconds."""
    counts = np.zeros((len(SCENES), len(STATES) + 1))
    for rows, scene, level_db in programmes:
        (sounds,), (clarity,) = detector.classify(fresh_stream(rows), rows[None])
        for hop, decision in enumerate(Gate(detector.least_clarity).run(level_db, sounds, clarity)):
            if hop >= SETTLING_HOPS and scene[hop - SETTLING_HOPS] == scene[hop] and level_db[hop] >= SILENCE_DB:
                counts[scene[hop], STATES.index(decision.state)] += 1
                counts[scene[hop], -1] += decision.state == "music" and decision.clear
    print(f"{'':24}", *(f"{name:>8}" for name in (*STATES, "clear")))
    for name, row in zip(SCENES, counts / counts[:, :-1].sum(axis=1, keepdims=True), strict=True):
        print(f"{name:24}", *(f"{share:8.1%}" for share in row))


if __name__ == "__main__":
    fitted, held_out = make_programmes()
    with one_thread():
        validate(fit(fitted), held_out)
        joblib.dump(pack(fit(fitted + held_out)), DETECTOR_FILE, protocol=4)
