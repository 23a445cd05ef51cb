"""What the benchmarks share: their audio, and how a process is measured."""

import compileall
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import psutil

import genred

DATA = Path(os.environ.get("GENRED_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
GENRED = [str(Path(sys.executable).with_name("genred"))]
ANY_PORT = ["--bind", "tcp://127.0.0.1:*"]
BYTES_A_SECOND = 16_000

# Installing compiles the package. A checkout that may not write bytecode would be compiled again at every start.
compileall.compile_dir(genred.__path__[0], quiet=1, rx=re.compile(r"/\.venv"))


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def radio_mp3(path):
    """The three full-quality clips as 128 kb/s 44.1 kHz stereo MP3 frames. Returns the length in seconds."""
    with av.open(str(path), "w", format="mp3", options={"id3v2_version": "0", "write_xing": "0"}) as output:
        stream = output.add_stream("libmp3lame", rate=44100, layout="stereo", bit_rate=8 * BYTES_A_SECOND)
        for clip in sorted((DATA / "clips").glob("*.ogg")):
            resampler = av.AudioResampler("fltp", "stereo", 44100)
            with av.open(str(clip)) as source:
                for frame in (part for whole in source.decode(audio=0) for part in resampler.resample(whole)):
                    frame.pts = None
                    output.mux(stream.encode(frame))
        # Not flushed, which fails at this bit rate with the LAME in PyAV 19.2. Only the last 50 ms are lost.
    return path.stat().st_size / BYTES_A_SECOND


def _watch_memory(process, peak):
    """The kernel's own figure for a child starts from its parent's size, so the largest process is sampled instead."""
    with suppress(psutil.Error):
        while True:
            time.sleep(0.02)
            peak[0] = max(peak[0], *(each.memory_info().rss / 2**20 for each in (process, *process.children())))


def measure(command, **options):
    """What a command costs, with its children."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    peak = [0.0]
    threading.Thread(target=_watch_memory, args=(psutil.Process(process.pid), peak), daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak[0])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def markdown(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"
