"""Builds models/character/tempo.joblib from the tempos of GTZAN's train and valid parts.

With --folds it instead reports on four folds of artists, which is how settings are chosen.
"""

import csv
import sys
from functools import cache
from typing import NamedTuple

import corpus
import joblib
import noises
import numpy as np

from genred.audio.decode import load
from genred.common.blocks import whole_hops
from genred.common.units import RATE
from genred.features.batch import Batch
from genred.features.tempogram import (
    BINS_AN_OCTAVE,
    CURVES,
    TEMPOS,
    WINDOW_HOPS,
    at_multiples,
    novelty_curves,
    tempogram,
)
from genred.features.texture import Texture
from genred.models.calibration import softmax
from genred.models.character.salience import NETWORK_FILE, TempoNetwork, pick_tempo
from genred.models.packing import field_values, pack
from genred.training.data import effects
from genred.training.data.augment import Augmenter
from genred.training.parts.network import AdamW
from genred.training.workers import Workers, one_thread

FOLDS = 4
AUGMENTATIONS = ("as it is", "in a room", "on air", "faster or slower")
WINDOWS = 7
PULSELESS_SOUNDS = 90
HIDDEN, TEXTURE_COMPONENTS, PRIOR_BUMPS = 32, 24, 8
STEPS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 2000, 32, 0.01, 0.05
CURVE_DROPOUT, TEXTURE_DROPOUT = 0.2, 0.3
# Tempograms are small, and the network learns faster with inputs near 1.
INPUT_GAIN = 4


class Examples(NamedTuple):
    """Each starts with (recordings, copies). `tempos` is NaN where there is no pulse; the others go on with windows."""

    tempograms: np.ndarray
    textures: np.ndarray
    tempos: np.ndarray

    def of(self, chosen):
        return Examples(*(part[chosen] for part in self))


@cache
def augmenter():
    return Augmenter(corpus.rooms("train"), corpus.backgrounds("train"), [])


def describe(sound, tempo, random):
    tempograms, textures, tempos = [], [], []
    for copy in AUGMENTATIONS:
        speed = effects.log_uniform(random, 0.92, 1.08) if copy == "faster or slower" else 1
        changed = effects.colour(effects.change_speed(sound, speed), random, 2.5) if speed != 1 else sound
        changed = augmenter().in_a_room(changed, random) if copy == "in a room" else changed
        changed = augmenter().on_air(changed, random) if copy == "on air" else changed
        batch = Batch(whole_hops(np.float32(changed))[None], [{}])
        curves, rows = novelty_curves(batch)[0], Texture().process(batch)[0, :, 0]
        starts = np.linspace(0, batch.hops - WINDOW_HOPS, WINDOWS).astype(int)
        tempograms.append([tempogram(curves[start:][:WINDOW_HOPS].reshape(-1, CURVES)) for start in starts])
        textures.append([rows[start:][:WINDOW_HOPS].mean(axis=0) for start in starts])
        tempos.append(tempo * speed)
    return np.float16(tempograms), np.float32(textures), tempos


def describe_clip(job):
    seed, row = job
    return describe(load(corpus.DATA / "gtzan" / row["path"]), float(row["bpm"]), np.random.default_rng(seed))


def describe_pulseless(seed):
    """Held chords, notes at random moments, or a piece of slow music whose timing is scrambled."""
    random, length = np.random.default_rng([1, seed]), 30 * RATE
    if seed % 3 < 2:
        sound = noises.free_notes(30, random, are_held=seed % 3 == 0)
    else:
        calm = [clip for clip in corpus.clips("records", "train") if clip.genre in ("ambient", "classical", "folk")]
        source, sound = load(calm[random.integers(len(calm))].path), np.zeros(length, np.float32)
        for start in random.integers(length, size=90):
            piece = sound[start:][: round(RATE * random.uniform(0.2, 2.5))]
            piece += effects.looped(source, len(piece), random) * np.hanning(len(piece)) ** 0.3
    return describe(effects.add_noise(sound, random.normal(size=length), 50, random), np.nan, random)


def gather():
    """The examples, and each recording's fold."""
    with (corpus.DATA / "gtzan/tempo.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] in ("train", "valid")]
    described = [*Workers().map(describe_clip, list(enumerate(rows)), "")]
    described += Workers().map(describe_pulseless, range(PULSELESS_SOUNDS), "")
    artists = [row["artist"] or row["path"] for row in rows] + list(range(PULSELESS_SOUNDS))
    return Examples(*map(np.array, zip(*described, strict=True))), np.array(corpus.balanced_folds(artists, FOLDS))


def targets(tempos):
    """(examples, candidates): a narrow Gaussian around each tempo, or a uniform distribution if there is no pulse."""
    densities = np.exp(-0.5 * (BINS_AN_OCTAVE * np.log2(TEMPOS / tempos[:, None])) ** 2)
    densities = np.nan_to_num(densities, nan=1) + 1e-12
    return np.float32(densities / densities.sum(axis=1, keepdims=True))


def principal_components(textures):
    """Weights and offsets that give the rows' strongest components, half whitened."""
    rows = textures.reshape(-1, textures.shape[-1])
    mean, scale = rows.mean(axis=0), 1 / (rows.std(axis=0) + 1e-3)
    variances, directions = (each[..., -TEXTURE_COMPONENTS:] for each in np.linalg.eigh(np.cov((rows * scale).T)))
    weights = np.float32(scale[:, None] * directions / variances**0.25 / 2)
    return weights, -mean @ weights


def fit(examples, seed=0):
    random = np.random.default_rng(seed)
    to_components, offsets = principal_components(examples.textures)
    # The prior over candidates is a sum of wide radial basis functions, so that it cannot memorise single tempos.
    places = np.arange(len(TEMPOS))[:, None] / (len(TEMPOS) - 1)
    bumps = np.float32(3 * np.exp(-0.5 * ((places - np.linspace(0, 1, PRIOR_BUMPS)) * PRIOR_BUMPS) ** 2))
    inputs = at_multiples(examples.tempograms[0, 0, 0]).shape[-1]
    shapes = (inputs, HIDDEN), (PRIOR_BUMPS, HIDDEN), (TEXTURE_COMPONENTS, HIDDEN), (HIDDEN,)
    parameters = [np.float32(random.normal(0, (3 * shape[0]) ** -0.5, shape)) for shape in shapes]
    of_multiples, of_bumps, of_components, output = parameters
    optimiser = AdamW(parameters, WEIGHT_DECAY)

    def dropout(share, *shape):
        return np.float32((random.random(shape) > share) / (1 - share))

    for step in range(1, STEPS + 1):
        chosen = tuple(random.integers(size, size=BATCH) for size in examples.textures.shape[:3])
        multiples = at_multiples(examples.tempograms[chosen] * (INPUT_GAIN * dropout(CURVE_DROPOUT, BATCH, 1, CURVES)))
        components = (examples.textures[chosen] @ to_components + offsets) * dropout(
            TEXTURE_DROPOUT, BATCH, len(offsets)
        )
        hidden = TempoNetwork(of_multiples, bumps @ of_bumps, of_components, output).hidden(multiples, components)
        errors = (softmax(hidden @ output) - targets(examples.tempos[chosen[:2]])) / BATCH
        back = errors[..., None] * output * (hidden > 0)
        gradients = [
            multiples.reshape(-1, inputs).T @ back.reshape(-1, HIDDEN),
            bumps.T @ back.sum(axis=0),
            components.T @ back.sum(axis=1),
            errors.ravel() @ hidden.reshape(-1, HIDDEN),
        ]
        optimiser.step(gradients, LEARNING_RATE * min(10 * step / STEPS, 1 - step / STEPS))
    of_candidates = bumps @ of_bumps + offsets @ of_components
    return TempoNetwork(INPUT_GAIN * of_multiples, of_candidates, to_components @ of_components, output)


def held_out_salience(examples, folds):
    salience = np.zeros((*examples.textures.shape[:3], len(TEMPOS)), np.float32)
    for fold in range(FOLDS):
        network = fit(examples.of(folds != fold), fold)
        for index in np.flatnonzero(folds == fold):
            salience[index] = network.salience(np.float32(examples.tempograms[index]), examples.textures[index])
    return salience


def report(salience, tempos):
    for copy, name in enumerate(AUGMENTATIONS):
        for span, windows in (("30 s", slice(None, None, 3)), ("10 s", slice(1))):
            found = np.array([pick_tempo(each[windows].mean(axis=0)) or 0 for each in salience[:, copy]])
            has_pulse = ~np.isnan(tempos[:, copy])
            ratios = found[has_pulse] / tempos[has_pulse, copy]
            right = np.abs(ratios[:, None] / [1, 2, 3, 1 / 2, 1 / 3] - 1) <= 0.04
            print(
                f"{name}, {span}: {right[:, 0].mean():.1%} right, {right.any(axis=1).mean():.1%} with multiples,",
                f"{np.mean(ratios == 0):.1%} null; with no pulse, {np.mean(found[~has_pulse] == 0):.0%} null",
            )


if __name__ == "__main__":
    examples, folds = gather()
    with one_thread():
        if "--folds" in sys.argv:
            report(held_out_salience(examples, folds), examples.tempos)
        else:
            joblib.dump(pack(field_values(fit(examples))), NETWORK_FILE, protocol=4)
