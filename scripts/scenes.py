"""Labelled programmes for the detector: music, talk and noise in turn, as stations and rooms give them."""

from typing import NamedTuple

import numpy as np
from noises import synthetic_noise

from genred.common.units import HOP, RATE
from genred.training.data import effects
from genred.training.data.augment import Augmenter, level_and_cut

MUSIC, SPEECH, NOISE, MASKED = range(4)
_PLAIN_NOISE_OPENINGS = 0.12


class Material(NamedTuple):
    """Lists of samples. A sound that is listed twice is drawn twice as often."""

    music: list
    voices: list
    noises: list
    augmenter: Augmenter


def _excerpt(sounds, samples, random):
    sound = sounds[random.integers(len(sounds))]
    if len(sound) <= samples:
        return effects.looped(sound, samples, random).astype(np.float32)
    return sound[random.integers(len(sound) - samples) :][:samples].astype(np.float32)


def _augmented(sounds, samples, random, *, speeds=(0.88, 1.14), decibels=2.5):
    speed = effects.log_uniform(random, *speeds)
    sound = effects.change_speed(_excerpt(sounds, round(samples * speed) + 16, random), speed)[:samples]
    return effects.colour(sound, random, decibels)


def _heavily_compressed(sound, random):
    ratio, release = effects.log_uniform(random, 4, 20), effects.log_uniform(random, 0.02, 0.3)
    return effects.compress(sound, ratio, release, crest=effects.log_uniform(random, 1.1, 3.5))


def _through_a_channel(sound, material, random):
    way = random.choice(["as it is", "on air", "compressed", "in a room"], p=[0.25, 0.35, 0.15, 0.25])
    if way == "on air":
        return material.augmenter.on_air(sound, random)
    if way == "in a room":
        return material.augmenter.in_a_room(sound, random)
    return _heavily_compressed(sound, random) if way == "compressed" else sound


def _voice(material, samples, random):
    voice = _augmented(material.voices, samples, random, speeds=(0.78, 1.22), decibels=3.5)
    return effects.compress(voice, random.uniform(2, 6), 0.1) if random.random() < 0.35 else voice


def _music(material, samples, random):
    return (
        _augmented(material.music, samples, random)
        if random.random() < 0.7
        else _excerpt(material.music, samples, random)
    )


def _music_among_a_crowd(decibels):
    def scene(material, samples, random):
        crowd = material.augmenter.crowd(samples, random)
        return effects.add_noise(_music(material, samples, random), crowd, random.uniform(*decibels), random)

    return scene


def _talk_over_a_bed(decibels):
    def scene(material, samples, random):
        bed = _music(material, samples, random)
        return effects.add_noise(_voice(material, samples, random), bed, random.uniform(*decibels), random)

    return scene


def _crowd(material, samples, random):
    return material.augmenter.crowd(samples, random)


def _recorded_noise(material, samples, random):
    return _augmented(material.noises, samples, random, speeds=(0.65, 1.4), decibels=5)


def _synthetic_noise(material, samples, random):
    return synthetic_noise(samples // RATE, random)


# Each scene's class, share and maker. Between the ranges of decibels lies what could be called either.
SCENES = {
    "music": (MUSIC, 0.42, _music),
    "music above a crowd": (MUSIC, 0.06, _music_among_a_crowd((3, 15))),
    "music under a crowd": (MASKED, 0.07, _music_among_a_crowd((-8, 0.5))),
    "a crowd": (SPEECH, 0.015, _crowd),
    "talk": (SPEECH, 0.085, _voice),
    "talk over a quiet bed": (SPEECH, 0.06, _talk_over_a_bed((9, 24))),
    "an advert": (SPEECH, 0.17, _talk_over_a_bed((1.5, 9))),
    "recorded noise": (NOISE, 0.06, _recorded_noise),
    "synthetic noise": (NOISE, 0.06, _synthetic_noise),
}


def opening(material, seed):
    """Like `programme`, for the first seconds of a stream: there the detector has no context, and must decide."""
    random = np.random.default_rng(seed)
    if random.random() < _PLAIN_NOISE_OPENINGS:
        scene, sound = (
            list(SCENES).index("recorded noise"),
            _augmented(material.noises, 5 * RATE, random, speeds=(0.7, 1.4)),
        )
        hops = sound.reshape(-1, HOP)
        return hops, np.full(len(hops), scene)
    return programme(material, random, scene_count=1, seconds=(3, 5))


def programme(material, seed, *, scene_count=4, seconds=(6, 19)):
    """(hops, HOP) audio, and each hop's index into SCENES."""
    random = np.random.default_rng(seed)
    classes, shares, makers = zip(*SCENES.values(), strict=True)
    parts, scenes = [], []
    for scene in random.choice(len(SCENES), scene_count, p=shares):
        sound = makers[scene](material, int(random.integers(*seconds)) * RATE, random)
        # A crowd is in a room already, and a compressor would turn a test tone's silences into something else.
        if random.random() < (0.5 if classes[scene] in (NOISE, MASKED) else 1):
            sound = _through_a_channel(sound, material, random)
        parts.append(level_and_cut(sound, effects.log_uniform(random, 0.03, 0.15), random))
        scenes += [scene] * len(parts[-1])
    return np.concatenate(parts).reshape(-1, HOP), np.array(scenes)
