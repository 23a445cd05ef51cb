"""Audio to test with."""

import io

import av
import mutagen.id3
import numpy as np
import soxr

from genred.audio.decode import load
from genred.common.units import RATE
from genred.demo.programme import write_programme

from .needs import data

_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}


def real(relative):
    """A recording from the test data, as 16 kHz mono. Only for tests marked `needs_data`."""
    return load(data(relative))


def synthetic(folder):
    """The demo programme's file: three pieces and a pause."""
    write_programme(path := folder / "programme.wav")
    return path


def tone(hertz, seconds, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def resampled(samples, rate):
    return soxr.resample(samples, RATE, rate)


def encode(samples, rate=RATE, *, form="wav", codec="pcm_s16le", bit_rate=None, tags=None, options=None):
    """(samples,) or (channels, samples) as the bytes of a file."""
    samples = np.ascontiguousarray(np.atleast_2d(samples), np.float32)
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=form, options=options or {}) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=rate, layout=_LAYOUTS[len(samples)])
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples, "fltp", _LAYOUTS[len(samples)])
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return buffer.getvalue()


def mp3(samples, rate=RATE):
    """Bare frames, as a station sends them."""
    bare = {"id3v2_version": "0", "write_xing": "0"}
    return encode(samples, rate, form="mp3", codec="libmp3lame", bit_rate=64_000, options=bare)


def id3(*, picture_bytes=0, **texts):
    """An ID3v2.4 tag of text frames, and of a picture whose bytes are random."""
    tag = mutagen.id3.ID3()
    for name, text in texts.items():
        tag.add(getattr(mutagen.id3, name)(encoding=3, text=text))
    tag.add(mutagen.id3.PRIV(owner="com.apple.streaming.transportStreamTimestamp", data=bytes(8)))
    if picture_bytes:
        tag.add(mutagen.id3.APIC(mime="image/jpeg", data=np.random.default_rng(0).bytes(picture_bytes)))
    tag.save(buffer := io.BytesIO(), padding=lambda _: 0)
    return buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else encode(content))
    return path
