"""Files as people really have them give the clean file's answer, or a clear error."""

import io
import struct

import av
import numpy as np
import pytest
from scipy.signal import correlate

from genred.audio.decode import load
from genred.errors import AudioError
from genred.models import classify_file, load_model
from support.music import music
from support.sound import encode, resampled, tone, write


def with_length(wav, length):
    at = wav.index(b"data") + 4
    return wav[:at] + struct.pack("<I", length) + wav[at + 4 :]


def with_picture(sound, form, video_codec, audio_codec, *, cover):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=form) as container:
        video = container.add_stream(video_codec, rate=1, width=64, height=64, pix_fmt="rgb24" if cover else "yuv420p")
        if cover:
            video.disposition = av.stream.Disposition.attached_pic
        audio = container.add_stream(audio_codec, rate=16000, layout="mono")
        container.mux([*video.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), "u1"))), *video.encode(None)])
        frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*audio.encode(frame), *audio.encode(None)])
    return buffer.getvalue()


def lossy(form, codec):
    return lambda x: encode(resampled(x, 48000), 48000, form=form, codec=codec, bit_rate=128_000)


VARIANTS = {
    "anti-phase.wav": lambda x: encode([x, -x]),
    "dead-channel.wav": lambda x: encode([0 * x, x]),
    "surround.flac": lambda x: encode([x, x, x, 0 * x, x / 2, x / 2], form="flac", codec="flac"),
    "anti-phase-surround.wav": lambda x: encode([x, -x, *[0 * x] * 4]),
    "offset.wav": lambda x: encode(x / 10 + 0.2, codec="pcm_f32le"),
    "64-bit.wav": lambda x: encode(x, codec="pcm_s64le"),
    "192k.wav": lambda x: encode(resampled(x, 192_000), 192_000),
    "24-bit.wav": lambda x: encode(x, codec="pcm_s24le"),
    "32-bit.wav": lambda x: encode(x, codec="pcm_s32le"),
    "float.wav": lambda x: encode(x, codec="pcm_f32le"),
    "double.aiff": lambda x: encode([x, x], form="aiff", codec="pcm_f64be"),
    "cover.flac": lambda x: with_picture(x, "flac", "png", "flac", cover=True),
    "video.mkv": lambda x: with_picture(x, "matroska", "mpeg4", "flac", cover=False),
    "UPPER.MP3": lossy("mp3", "libmp3lame"),
    "aac.m4a": lossy("ipod", "aac"),
    "really-opus.mp3": lossy("ogg", "libopus"),
    "no extension": lambda x: encode(x, form="flac", codec="flac"),
    "Dvořák 交響曲.wav": lambda x: encode(x, tags={"title": "交響曲"}),
    "latin-1-tag.wav": lambda x: encode(x, tags={"title": "Dvorak"}).replace(b"Dvorak", b"Dvor\xe1k"),
    "length-zero.wav": lambda x: with_length(encode(x), 0),
    "length-short.wav": lambda x: with_length(encode(x), 20_000),
    "length-long.wav": lambda x: with_length(encode(x), 2**31),
    "truncated.flac": lambda x: encode(x, form="flac", codec="flac")[:-3000],
    "truncated.mp3": lambda x: lossy("mp3", "libmp3lame")(x)[:-1001],
}
COARSE = {
    "8k.wav": lambda x: encode(resampled(x, 8000), 8000),
    "8-bit.wav": lambda x: encode(x, codec="pcm_u8"),
}


def likeness(one, other):
    """The correlation at the best lag: 1 for the same sound at any level and delay."""
    one, other = one - one.mean(), other - other.mean()
    return np.abs(correlate(one, other)).max() / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.fixture(scope="module")
def clean(tmp_path_factory, small_model):
    sound, model = music(seconds=20), load_model(small_model)
    return sound, model, classify_file(write(tmp_path_factory.mktemp("clean") / "clean.wav", sound), model)


@pytest.mark.parametrize("name", [*VARIANTS, *COARSE])
def test_same_answer_as_the_clean_file(name, clean, tmp_path):
    sound, model, expected = clean
    path = write(tmp_path / name, (VARIANTS | COARSE)[name](sound))
    assert likeness(load(path), sound) > 0.98
    summary = classify_file(path, model)
    assert (summary.state, summary.genre) == (expected.state, expected.genre) == ("music", "chamber")
    assert summary.seconds == pytest.approx(20, abs=0.5)
    if name in VARIANTS:
        assert summary.scores == pytest.approx(expected.scores, abs=0.06)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not Found</html>" * 50, "not audio"),
        (np.random.default_rng(0).bytes(50_000), "not audio|no audio"),
        (encode(np.full(48_000, np.nan), codec="pcm_f32le"), "NaN"),
        (encode(tone(440, 0.7)), "shorter than one second"),
    ],
    ids=["empty", "page", "random", "nan", "short"],
)
def test_unusable_files_say_why(content, cause, tmp_path):
    with pytest.raises(AudioError, match=cause):
        load(write(tmp_path / "bad.mp3", content))


def test_a_playlist_posing_as_audio_opens_nothing_else(tmp_path, monkeypatch):
    write(tmp_path / "private.wav", tone(440, 3))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AudioError):
        load(write(tmp_path / "song.mp3", b"ffconcat version 1.0\nfile private.wav\n"))


@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize("before", ["its own pages", "another link"])
def test_an_ogg_file_goes_on_after_long_damage(before, filler, tmp_path):
    ogg = encode(tone(440, 20, 48000), 48000, form="ogg", codec="libopus")
    at, rest = (len(ogg) // 2, b"") if before == "its own pages" else (len(ogg), ogg)
    damaged = ogg[:at] + filler(300_000) + ogg[at:] + rest
    assert len(load(write(tmp_path / "a.ogg", damaged))) / 16000 == pytest.approx(40 if rest else 20, abs=2.5)
