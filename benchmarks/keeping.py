"""What `--keep` costs a stream: python benchmarks/keeping.py FILE, where FILE is some minutes of songs and talk."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ANY_PORT, GENRED

STREAMS = 12


def run(recording, *options):
    """CPU seconds, peak megabytes, seconds of audio, and tracks."""
    command = [*GENRED, "run", "--unpaced", "--json", "--model", "light", "--workers", "1", *ANY_PORT]
    command += [*options, *[recording] * STREAMS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
        kinds = [json.loads(line)["kind"] for line in daemon.stdout]
        _, status, usage = os.wait4(daemon.pid, 0)
    if status:
        sys.exit("the daemon failed; check the file")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, kinds.count("prediction") / 2, kinds.count("track")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cpu, memory, seconds, tracks = run(sys.argv[1])
        cpu_keeping, memory_keeping, _, _ = run(sys.argv[1], "--keep", folder)
        sizes = [path.stat().st_size for path in Path(folder).rglob("*.mp3")]
    print(f"{len(sizes)} excerpts of {tracks} tracks, {sum(sizes) / len(sizes) / 1000:.0f} kB each")
    print(f"CPU a stream: {cpu / seconds:.3%} of a core without, {cpu_keeping / seconds:.3%} with")
    print(f"memory a stream: {(memory_keeping - memory) / STREAMS:.1f} MB more")
