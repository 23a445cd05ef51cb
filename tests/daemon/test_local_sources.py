import os
import subprocess

import numpy as np

from genred.audio.pcm import PcmFormat
from support.music import music
from support.processes import daemon, eventually
from support.sound import resampled, tone, write
from support.sources import hearing


def test_a_named_pipe_outlives_its_writers(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with hearing(pipe, pcm=PcmFormat.parse("S16_LE:48000:2"), channel=2, paced=True) as heard:
        for writers, hertz in enumerate((300, 500), start=1):
            pipe.write_bytes(
                (np.column_stack([tone(900, 2, 48000), tone(hertz, 2, 48000)]) * 32767).astype("<i2").tobytes()
            )
            eventually(lambda: len(heard.faults) >= writers)  # noqa: B023
    assert (heard.pitches(), len(heard.hops), heard.inlet.outcome) == ([300, 500], 8, None)


def test_raw_samples_on_standard_input(small_model):
    with daemon("-", "--pcm", "f32le:24000:1", model=small_model, stdin=subprocess.PIPE) as tap:
        tap.process.stdin.write(resampled(music(seconds=10), 24000).tobytes())
        tap.process.stdin.close()
        assert tap.until(kind="prediction", position=10)["genre"] == "chamber"


def test_a_configured_file_that_is_missing_is_waited_for(tmp_path):
    with hearing(tmp_path / "later.wav", endless=True) as heard:
        assert "No such file" in heard.fault()
        write(tmp_path / "partial", tone(440, 2)).rename(tmp_path / "later.wav")
        heard.end()
