"""One stream for ten hours of unpaced audio: speed beside decoding alone, and memory by the hour."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import av
import psutil
from harness import ANY_PORT, GENRED, radio_mp3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--hours", type=int, default=10)
parser.add_argument("--model", default="light")
arguments = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    seconds = radio_mp3(path := Path(folder) / "radio.mp3")
    started = time.process_time()
    for _ in range(10):
        with av.open(str(path)) as container:
            for _ in container.decode(audio=0):
                pass
    print(f"decoding alone: {10 * seconds / (time.process_time() - started):.0f}x real time")
    audio, repeats = path.read_bytes(), round(3600 / seconds)

command = [*GENRED, "run", "-", "--unpaced", "--model", arguments.model, *ANY_PORT]
with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
    for hour in range(1, arguments.hours + 1):
        for _ in range(repeats):
            daemon.stdin.write(audio)
        print(f"hour {hour}: {daemon.memory_info().rss / 2**20:.1f} MB", flush=True)
    cpu = sum(daemon.cpu_times()[:2])
print(f"daemon: {arguments.hours * repeats * seconds / cpu:.0f}x real time in CPU time")
