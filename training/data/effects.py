"""The audio effects of augmentation: what rooms and broadcasters do to music. Sounds are (samples,) at 16 kHz."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import av
import numpy as np
import scipy  # its subpackages load on first use, and scipy.signal takes a second
import soxr

from ...audio.decode import Decoder
from ...audio.filters import band_limit
from ...common.units import RATE, Array

Random = np.random.Generator
_GAIN_BLOCK = 160


def rms(sound: Array) -> float:
    return float(np.sqrt(np.mean(np.square(sound)))) + 1e-12


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def change_speed(sound: Array, factor: float) -> Array:
    return np.asarray(soxr.resample(sound, RATE * factor, RATE))


def convolve(sound: Array, response: Array) -> Array:
    return np.asarray(scipy.signal.oaconvolve(sound, response.astype(np.float32))[: len(sound)])


def band_pass(sound: Array, low: float, high: float) -> Array:
    return np.asarray(
        scipy.signal.sosfilt(scipy.signal.butter(2, (low, high), "bandpass", fs=RATE, output="sos"), sound), np.float32
    )


def narrow_band(sound: Array, rate: float) -> Array:
    """As if it had been stored at a lower sample rate."""
    return np.asarray(soxr.resample(soxr.resample(sound, RATE, rate), rate, RATE))


def colour(sound: Array, random: Random, decibels: float, *, tilt: float = 0.0) -> Array:
    """A smooth random equaliser, of about `decibels` either way, plus `tilt` dB an octave."""
    octaves = np.log2(np.maximum(scipy.fft.rfftfreq(1024, 1 / RATE), 30) / 30)
    curve = np.interp(octaves, np.linspace(0, 8, 7), random.normal(0, decibels, 7)) + tilt * (octaves - 4)
    return convolve(sound, np.roll(scipy.fft.irfft(10 ** (curve / 20)), 512) * np.hanning(1024))


def looped(sound: Array, samples: int, random: Random) -> Array:
    return np.resize(np.roll(sound, random.integers(len(sound))), samples)


def add_noise(sound: Array, noise: Array, decibels_down: float, random: Random) -> Array:
    noise = looped(noise, len(sound), random)
    return np.asarray(sound + noise * (rms(sound) / rms(noise) * 10 ** (-decibels_down / 20)), np.float32)


def simulated_noise(samples: int, random: Random) -> Array:
    """Hiss or rumble that swells and fades a little."""
    noise = colour(random.standard_normal(samples, np.float32), random, 4, tilt=random.uniform(-7, 1))
    points = random.normal(0, random.uniform(0, 0.4), 2 + samples // RATE)
    return np.asarray(noise * np.exp(np.interp(np.linspace(0, len(points) - 1, samples), range(len(points)), points)))


def simulated_room(random: Random) -> Array:
    """An impulse response: the direct sound, a few reflections, and a tail whose treble dies sooner."""
    seconds = log_uniform(random, 0.12, 1.3)
    times = np.arange(int(seconds * RATE)) / RATE
    tail = sum(
        band_limit(random.normal(size=len(times)), low, high) * np.exp(-6.9 * times / (seconds * share))
        for low, high, share in ((40, 800, 1), (800, 3000, 0.85), (3000, 9000, 0.55))
    )
    response = np.asarray(tail) * np.minimum(times / 0.01, 1)
    response *= 10 ** (random.uniform(-14, 3) / 20) / np.linalg.norm(response)
    response[random.integers(20, 500, 5)] += random.normal(0, 0.2, 5)
    response[0] = 1
    return np.asarray(response)


def babble(voices: Sequence[Array], samples: int, random: Random) -> Array:
    """People talking at once, all equally loud."""
    return np.asarray(sum(looped(voice, samples, random) / rms(voice) for voice in voices), np.float32)


def compress(sound: Array, ratio: float, release_seconds: float, *, crest: float = 3.5) -> Array:
    """A broadcaster's processing: three bands compressed apart, then peaks clipped softly at `crest` times the RMS."""
    sound = sound[: len(sound) - len(sound) % _GAIN_BLOCK]
    low, below_high = (
        scipy.signal.sosfilt(scipy.signal.butter(2, edge, fs=RATE, output="sos"), sound) for edge in (200, 2500)
    )
    keep = np.exp(-_GAIN_BLOCK / RATE / release_seconds)
    mixed = np.zeros(len(sound))
    for part in (low, below_high - low, sound - below_high):
        blocks = np.sqrt(np.square(part).reshape(-1, _GAIN_BLOCK).mean(axis=1))
        level = np.maximum(blocks, scipy.signal.lfilter([1 - keep], [1, -keep], blocks))
        gains = np.maximum(level / rms(part), 0.25) ** (1 / ratio - 1)
        mixed += part * np.interp(np.arange(len(sound)) / _GAIN_BLOCK - 0.5, np.arange(len(gains)), gains)
    ceiling = crest * rms(mixed)
    return np.asarray(ceiling * np.tanh(mixed / ceiling), np.float32)


class Codec(NamedTuple):
    container: str
    encoder: str
    rate: int
    bit_rate: int
    options: Mapping[str, str] = {}


def through_codec(sound: Array, codec: Codec) -> Array:
    """Encoded and decoded again, and cut to whole hops."""
    buffer = io.BytesIO()
    headroom = max(1.0, float(np.abs(sound).max()))
    samples = soxr.resample(np.divide(sound, headroom, dtype=np.float32), RATE, codec.rate)[None]
    with av.open(buffer, "w", format=codec.container) as container:
        stream = container.add_stream(
            codec.encoder, codec.rate, dict(codec.options), layout="mono", bit_rate=codec.bit_rate
        )
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        frame.sample_rate, frame.pts = codec.rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    decoder = Decoder()
    return np.asarray(np.concatenate([*decoder.decode(buffer), *decoder.finish()]).ravel() * headroom)
