import re
import struct
import wave

import numpy as np
import pytest

from genred.errors import UsageError
from genred.features.batch import Batch
from genred.features.mfcc import Mfcc
from genred.features.rows import with_deltas
from support.needs import data

NOISE = np.random.default_rng(0).normal(0, 0.1, (1, 6, 8000)).astype(np.float32)


@pytest.mark.needs_data
@pytest.mark.parametrize("number", [1, 2, 3, 4, 6])
def test_reproduces_htk(number):
    config = dict(re.findall(r"^(\w+)\s*=\s*(\S+)", data(f"htk/hcopy{number}.conf").read_text(), re.MULTILINE))
    raw = data(f"htk/test.wav.fea_htk.{number}").read_bytes()
    count = struct.unpack(">i", raw[:4])[0]
    expected = np.frombuffer(raw[12:], ">f4").reshape(count, 39)
    with wave.open(str(data("htk/test.wav"))) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    mfcc = Mfcc(
        step_ms=10,
        coefficients=12,
        lifter=22,
        bands=int(config["NUMCHANS"]),
        low_hz=float(config["LOFREQ"]),
        high_hz=float(config["HIFREQ"]),
        preemphasis=float(config["PREEMCOEF"]),
        energy="c0" if config["TARGETKIND"].endswith("_0") else "log",
    )
    # Frames end on multiples of the step, so after 80 samples of padding the third one is HTK's first.
    audio = np.pad(samples, (80, -(len(samples) + 80) % 8000)).astype(np.float32).reshape(1, -1, 8000)
    batch = Batch(audio, [{}])
    frames = mfcc.describe_frames(batch)[:, 2 : 2 + count]
    for order in range(2):
        # HTK repeats the last frame; a stream has no last frame, so the test supplies the repeats.
        padded = np.pad(frames[..., -13:], ((0, 0), (0, 2), (0, 0)), mode="edge")
        frames = np.concatenate((frames, with_deltas(batch, order, padded, 1)[:, 2:, 13:]), axis=-1)
    np.testing.assert_allclose(frames[0], expected, atol=1e-3, rtol=0)


def test_a_segment_is_the_mean_and_deviation_of_one_second_of_frames():
    frames = Mfcc(rows="frames").process(Batch(NOISE, [{}]))
    segments = Mfcc().process(Batch(NOISE, [{}]))
    assert (frames.shape, segments.shape, segments.dtype) == ((1, 6, 40, 38), (1, 6, 1, 76), np.float32)
    second = frames[0, 3:5].reshape(80, 38)
    np.testing.assert_allclose(segments[0, 4, 0], [*second.mean(axis=0), *second.std(axis=0)], atol=1e-4)


def test_a_stack_is_a_frame_after_its_predecessors():
    frames = Mfcc(rows="frames").process(Batch(NOISE, [{}])).reshape(240, 38)
    stacks = Mfcc(rows="frames", stack=3).process(Batch(NOISE, [{}])).reshape(240, 114)
    np.testing.assert_array_equal(stacks[41], frames[39:42].ravel())


def test_a_step_that_does_not_divide_the_hop_is_refused():
    with pytest.raises(UsageError, match="15 does not"):
        Mfcc(step_ms=15)
