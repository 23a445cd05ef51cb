"""Builds models/tracks/boundaries.joblib, which finds where one track ends and the next begins.

It learns from synthetic radio programmes, made from the train and valid parts of the data.

The discriminants fit their own recordings too well. So the network learns from programmes of four folds of artists,
each embedded by discriminants that were fitted on the other three.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import corpus
import joblib
import numpy as np
import programmes
import scipy

from genred.audio.decode import FILE_HOPS
from genred.common.blocks import in_blocks, whole_hops
from genred.common.units import HOP_SECONDS, RATE
from genred.features import signature
from genred.features.batch import Batch
from genred.features.harmony import HERTZ_A_BIN
from genred.models.gate import Gate
from genred.models.model import describe
from genred.models.packing import field_values, pack
from genred.models.projection import Projection
from genred.models.tracks import boundaries
from genred.models.tracks.boundaries import ADMITTED, EMBEDDING_SIZE, LAGS, STEP_HOPS, BoundaryDetector, Steps
from genred.training.data import effects
from genred.training.data.augment import Augmenter
from genred.training.data.feature_store import bundled_detector
from genred.training.parts.network import Regularisation, fit_network
from genred.training.parts.projections import standardiser
from genred.training.workers import Workers, one_thread

FOLDS = 4
PROGRAMMES_A_FOLD = 72
KINDS = ("crossfaded", "broadcast", "crossfaded", "broadcast", "crossfaded", "clips")
# Few of the songs have singing or a band, and a quarter are one game's orchestral score.
DRAWS = {"Coulton": 3, "fretsonfire": 3, "wesnoth": 0.5}
SHORTEST_CLIP, LONGEST_SONG = 22 * RATE, 330 * RATE
CHUNK_STEPS = 4
SHRINKAGE = 0.2
# The share of the scatter within recordings that is taken from whole songs, the rest being from 30 s clips.
SONG_SHARE = 0.3
# Moments this near a boundary are all kept, and this share of the others.
NEAR_SECONDS, FAR_SHARE = 12, 0.16
NEGATIVE_WEIGHT, CLIP_WEIGHT = 0.35, 0.25
# Filled by `gather`. The workers are forked after that, so they share it.
material = {}


class SourceTrack(NamedTuple):
    """A whole song or a clip to make programmes from. `draws` is its relative chance of being picked."""

    fold: int
    is_song: bool
    draws: float
    samples: np.ndarray


def gather():
    shortest = programmes.SHORTEST_SONG_SECONDS * RATE
    songs = [song._replace(samples=song.samples.astype(np.float16)) for song in corpus.songs("train")]
    songs = [song for song in songs if len(song.samples) > shortest]
    folds = corpus.balanced_folds([song.group for song in songs], FOLDS)
    recordings = [
        SourceTrack(fold, True, next((DRAWS[name] for name in DRAWS if name in song.group), 1), song.samples)
        for song, fold in zip(songs, folds, strict=True)
    ]
    clips = corpus.genre_clips("train")
    for clip, samples in zip(clips, corpus.load_compactly(clips), strict=True):
        if len(samples) > SHORTEST_CLIP:
            recordings.append(SourceTrack(corpus.hashed_fold(corpus.group_of(clip), FOLDS), False, 1, samples))
    material.update(
        recordings=recordings,
        voices=[voice.samples for voice in corpus.voices("train")],
        augmenter=Augmenter(corpus.rooms("train"), corpus.backgrounds("train"), []),
        detector=bundled_detector(),
    )


def augmented(song, random):
    """In another key and tempo. Whole semitones only, or tuning would tell more than it does in real music."""
    song = effects.change_speed(song.astype(np.float32), 2 ** (random.integers(-2, 3) / 12))
    song = effects.colour(song, random, 1.5) if random.random() < 0.5 else song
    song = programmes.trimmed(song, random.uniform(15, 45))
    song = song[:LONGEST_SONG] if random.random() < 0.5 else song[-LONGEST_SONG:]
    # Some lose their ending or their intro, as under a DJ.
    if random.random() < 0.15:
        song = song[: round(len(song) * random.uniform(0.5, 0.9))]
    if random.random() < 0.15:
        song = song[round(len(song) * random.uniform(0.1, 0.4)) :]
    return programmes.levelled(song, random.normal(0, 1.5))


def make_programme(fold, number):
    random, kind = np.random.default_rng([fold, number]), KINDS[number % len(KINDS)]

    def deliver(sound):
        way = random.choice(["as it is", "compressed", "in a room", "coloured"], p=[0.45, 0.25, 0.15, 0.15])
        if way == "compressed":
            ratio, release = effects.log_uniform(random, 2, 12), effects.log_uniform(random, 0.03, 0.5)
            return effects.compress(sound, ratio, release, crest=random.uniform(2, 4))
        if way == "in a room":
            return material["augmenter"].in_a_room(sound, random)
        return effects.colour(sound, random, 3) if way == "coloured" else sound

    def draw(count, *, is_song):
        pool = [each for each in material["recordings"] if (each.fold, each.is_song) == (fold, is_song)]
        draws = np.array([each.draws for each in pool])
        return [pool[index].samples for index in random.choice(len(pool), count, False, draws / draws.sum())]

    if kind == "clips":
        clips = [programmes.levelled(clip, random.normal(0, 2)) for clip in draw(30, is_song=False)]
        return programmes.crossfaded(clips, random, deliver, crossfade=(0, 2), pause_share=0.1)
    songs = [augmented(song, random) for song in draw(7, is_song=True)]
    if kind == "crossfaded":
        return programmes.crossfaded(songs, random, deliver, crossfade=(0.5, 4.5), pause_share=0.08)
    beds = draw(60, is_song=False)
    return programmes.broadcast(songs, material["voices"], beds, random, deliver if random.random() < 0.5 else None)


def steps_in(hops):
    detector, memory, rows = material["detector"], {}, []
    gate = Gate(detector.least_clarity)
    for block in in_blocks(hops, FILE_HOPS):
        batch = Batch(block[None], [memory])
        described = describe(detector.front_end, detector, batch)
        detected = [described[name][0] for name in ("level_db", "sounds", "clarity")]
        admitted = np.array([decision.admitted for decision in gate.run(*detected)])
        rows.append(boundaries.hop_rows(signature.signature(batch)[0], *detected, admitted))
    return boundaries.steps_of(np.concatenate(rows))


def describe_recording(index):
    sound = programmes.trimmed(material["recordings"][index].samples)
    return steps_in(whole_hops(sound))


def describe_programme(fold, number):
    programme = make_programme(fold, number)
    return fold, KINDS[number % len(KINDS)], steps_in(programme.hops), programme.parts


def views():
    """Timbre, spectral peaks, key and rhythm: each one's part of the signature, and fixed weights before its LDA."""
    bins = np.arange(signature.SPECTRUM.stop - signature.SPECTRUM.start)
    hertz = np.maximum(bins, 1) * HERTZ_A_BIN
    pitch, notes, identity = 69 + 12 * np.log2(hertz / 440), np.arange(45, 100), np.eye(len(bins))

    def peaks(width):
        return identity - scipy.ndimage.uniform_filter1d(identity, width, axis=1)

    semitones_a_bin = np.maximum(1, 12 * np.log2(1 + HERTZ_A_BIN / hertz))
    to_notes = np.maximum(0, 1 - np.abs(pitch[:, None] - notes) / semitones_a_bin[:, None])
    neighbours = np.exp(-0.5 * ((notes[:, None] - notes) / 3) ** 2)
    note_peaks = (to_notes / to_notes.sum(axis=0)) @ (np.eye(len(notes)) - neighbours / neighbours.sum(axis=0))
    chroma = np.eye(24)[notes % 12 + 12 * (notes >= 60)]  # bass and treble apart
    tuning = np.exp(2j * np.pi * pitch - 0.5 * np.log2(hertz / 900) ** 2) * (hertz > 300)
    key = np.column_stack((note_peaks @ chroma, peaks(15) @ tuning.real, peaks(15) @ tuning.imag))
    return [
        (signature.TEXTURE, np.eye(signature.TEXTURE.stop)),
        (signature.SPECTRUM, peaks(21)[:, 5:400]),
        (signature.SPECTRUM, key),
        (signature.PERIODICITY, np.eye(signature.PERIODICITY.stop - signature.PERIODICITY.start)[:, 6:]),
    ]


def fit_discriminants(recordings):
    """From (is a song, steps) pairs: a detector without its network. Each recording is a class."""
    means, residues = [], {True: [], False: []}
    for is_song, steps in recordings:
        shares = steps.measures[1:, ADMITTED]
        rows = steps.signatures[1:][shares > 0.5] / (STEP_HOPS * shares[shares > 0.5, None])
        if (count := len(rows) // CHUNK_STEPS) > 1:
            chunks = rows[: count * CHUNK_STEPS].reshape(count, CHUNK_STEPS, -1).mean(axis=1, dtype=np.float64)
            means.append(chunks.mean(axis=0))
            residues[is_song].append((chunks - means[-1]) * min(1, 30 / count) ** 0.5)
    matrices = []
    for part, weights in views():
        centres = np.array(means)[:, part] @ weights
        of_songs, of_clips = (np.concatenate(residues[is_song])[:, part] @ weights for is_song in (True, False))
        scale = 1 / np.sqrt(centres.var(axis=0) + of_clips.var(axis=0) + 1e-9)
        between, in_songs, in_clips = (np.cov((rows * scale).T) for rows in (centres, of_songs, of_clips))
        within = (1 - SONG_SHARE) * in_clips / np.trace(in_clips) + SONG_SHARE * in_songs / np.trace(in_songs)
        within = (within + SHRINKAGE * np.eye(len(within)) / len(within)) * np.trace(in_clips)
        ratios, directions = (each[..., ::-1][..., :EMBEDDING_SIZE] for each in scipy.linalg.eigh(between, within))
        matrix = weights @ (scale[:, None] * directions * np.sqrt(ratios.clip(0) / (ratios + 1)))
        matrices.append(np.pad(matrix, ((0, 0), (0, EMBEDDING_SIZE - matrix.shape[1]))).astype(np.float32))
    centre = np.mean(means, axis=0).astype(np.float32)
    return BoundaryDetector(centre, [part.start for part, _ in views()], matrices, Projection())


def weigh(detector, steps):
    memory = {}
    blocks = (Steps(*(part[None, some] for part in steps)) for some in in_blocks(np.arange(len(steps.measures)), 64))
    return np.concatenate([detector.weigh(block, [memory])[0] for block in blocks])


def examples(evidence, kind, parts, random):
    """Rows, targets and weights. Moments inside talk and adverts are left out, as the state decides those."""
    # A hop's texture is that of the second which ends with it, so a change shows half a hop late.
    moments = (np.arange(len(evidence))[:, None] - np.arange(LAGS)) * STEP_HOPS * HOP_SECONDS - HOP_SECONDS
    distances = np.abs(moments[..., None] - programmes.song_edges(parts)).min(axis=-1)
    targets = np.clip((4 - distances) / 2.5, 0, 1)
    in_music = sum((moments > part.start) & (moments < part.end) for part in parts if part.kind in ("song", "jingle"))
    shares = np.where(distances < NEAR_SECONDS, 1, FAR_SHARE)
    kept = (in_music + targets > 0) & (moments > 3) & (random.random(moments.shape) < shares)
    weights = np.where(targets > 0, 1, NEGATIVE_WEIGHT / shares) * (CLIP_WEIGHT if kind == "clips" else 1)
    return evidence[kept], targets[kept], weights[kept]


def fit_scorer(parts):
    rows, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    scaling, regularisation = standardiser(rows), Regularisation(0.08, 0.2, 0.2, 0, mixup=0.2)
    layers = fit_network(
        scaling.apply(rows),
        np.column_stack((1 - targets, targets)),
        hidden=[48],
        steps=16_000,
        regularisation=regularisation,
        seed=0,
        row_weights=weights,
    )
    for arrays in layers:
        arrays[-1] = np.diff(arrays[-1])  # two logits to one
    return Projection(scaling.mean, scaling.scale, *layers)


def fit(recordings, described):
    """From (fold, is a song, steps) and (fold, kind, steps, parts). Also returns each programme's held-out evidence."""
    held_out = [fit_discriminants(each[1:] for each in recordings if each[0] != fold) for fold in range(FOLDS)]
    weighed = [weigh(held_out[fold], steps) for fold, _, steps, _ in described]
    random = np.random.default_rng(0)
    rows = [examples(its, kind, parts, random) for its, (_, kind, _, parts) in zip(weighed, described, strict=True)]
    return replace(fit_discriminants(each[1:] for each in recordings), network=fit_scorer(rows)), weighed


def describe_all():
    gather()
    steps = list(Workers().map(describe_recording, range(len(material["recordings"])), "Songs and clips"))
    jobs = [partial(describe_programme, fold, number) for number in range(PROGRAMMES_A_FOLD) for fold in range(FOLDS)]
    described = list(Workers().run(jobs, "Programmes"))
    return [(each.fold, each.is_song, its) for each, its in zip(material["recordings"], steps, strict=True)], described


if __name__ == "__main__":
    everything = describe_all()
    with one_thread():
        joblib.dump(pack(field_values(fit(*everything)[0])), boundaries.DETECTOR_FILE, protocol=4)
