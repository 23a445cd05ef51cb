"""genred and its peers side by side on the same audio. Name sections to run only those."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from harness import ANY_PORT, DATA, GENRED, free_port, markdown, measure, radio_mp3

PEERS = ["essentia-tensorflow", "kaldi-native-fbank", "librosa", "scikit-learn"]
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"), "1"
)
GTZAN = DATA / "gtzan/manifest.csv"
LIGHT = ["--model", "light"]
HERE = Path(__file__).parent


@cache
def peers_python():
    if not (python := arguments.peers / "bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", arguments.peers], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    return python


@cache
def peer(*task, threads=False):
    env = os.environ | ({} if threads else ONE_THREAD)
    return json.loads(
        subprocess.check_output([peers_python(), HERE / "peers.py", *task], env=env, stderr=subprocess.DEVNULL)
    )


def least(command, repeats=3, **options):
    return min((measure(command, **options) for _ in range(repeats)), key=lambda cost: cost.cpu)


def least_cpu(work):
    def once():
        started = time.thread_time()
        work()
        return time.thread_time() - started

    return min(once() for _ in range(5))


def run_unpaced(*sources, model="light"):
    return [*GENRED, "run", "--unpaced", "--model", model, *ANY_PORT, *sources]


def daemon():
    """The machine's speed drifts, so the peer and plain decoding are measured again beside each recipe."""
    import av

    def decoding():
        started = time.process_time()
        for _ in range(20):
            with av.open(str(radio)) as container:
                for _ in container.decode(audio=0):
                    pass
        return 20 * seconds / (time.process_time() - started)

    rows = []
    for name in ("light", "musicnn", "plsa", "treeq", "treeq-lpc", "olvq1", "gmm"):
        model = name
        if name in ("treeq-lpc", "gmm"):
            measure(
                [*GENRED, "train", GTZAN, "-r", name, "--set", "calibration_folds=0", "-o", model := scratch / name]
            )
        essentia = 10 * seconds / peer.__wrapped__("load_and_mfcc", radio, "10")["cpu"]
        ours = 64 * seconds / measure(run_unpaced(*[radio] * 64, "--workers", 1, model=model)).cpu
        alone = decoding()
        rows.append(
            [
                f"`{name}`",
                *(f"{speed:.0f}x" for speed in (ours, essentia, alone)),
                f"{ours / essentia:.2f}",
                f"{ours / alone:.2f}",
            ]
        )
    return markdown(["64 streams", "genred run", "Essentia", "Decoding alone", "To Essentia", "To decoding"], rows)


def mfcc():
    from threadpoolctl import threadpool_limits

    from genred.audio.decode import load
    from genred.features.batch import Batch
    from genred.features.mfcc import Mfcc

    hops, front_end = load(radio).reshape(-1, 8000), Mfcc(energy="c0")
    speeds = {name: seconds / cost["cpu"] for name, cost in peer("streaming", radio).items()}
    fastest = max(speeds.values())
    for streams in (1, 64):
        # The same audio as the peers', dealt out among the streams.
        blocks = hops[: len(hops) // streams * streams].reshape(streams, -1, 1, 8000).swapaxes(0, 1).copy()
        memories = [{} for _ in range(streams)]
        with threadpool_limits(1):
            cpu = least_cpu(lambda: [front_end.describe_frames(Batch(block, memories)) for block in blocks])  # noqa: B023
        speeds[f"genred, {streams} at once"] = streams * len(blocks) / 2 / cpu
    rows = [[name, f"{speed:.0f}x", f"{speed / fastest:.1f}"] for name, speed in speeds.items()]
    return markdown(["MFCC in 0.5 s blocks", "Real time", "To the fastest peer"], rows)


def musicnn():
    measure([*GENRED, "classify", radio, "-m", "musicnn"])
    theirs = seconds / peer("musicnn", radio, DATA / "musicnn/danceability-musicnn-msd-2.pb")["cpu"]
    cost = least(run_unpaced(longer(20), model="musicnn"), 2)
    ours = 20 * seconds / cost.cpu
    rows = [
        ["Essentia load and network", f"{theirs:.0f}x", "1", ""],
        ["genred run", f"{ours:.0f}x", f"{ours / theirs:.1f}", f"{cost.megabytes:.0f}"],
    ]
    return markdown(["musicnn, one stream", "Real time", "To Essentia", "MB"], rows)


def offline():
    def cold(*command):
        with tempfile.TemporaryDirectory() as empty:
            return measure([*GENRED, *command], env=os.environ | {"GENRED_CACHE": empty}).wall

    theirs = peer("training", GTZAN, threads=True)
    pairs = {
        "`classify`, 100 tracks of 3 minutes": (
            peer("folder", copies(100), threads=True),
            cold("classify", "--no-index", *LIGHT, copies(100)),
        ),
        "`classify`, GTZAN": (peer("folder", GTZAN.parent, threads=True), cold("classify", *LIGHT, GTZAN.parent)),
        "`train --recipe plsa`, GTZAN": (theirs["train"], cold("train", GTZAN, "-r", "plsa", "-o", scratch / "plsa")),
        "`evaluate --recipe plsa --folds 5`": (
            theirs["evaluate"],
            cold("evaluate", GTZAN, "-r", "plsa", "--folds", 5, "--ignore-artists"),
        ),
    }
    rows = [
        [name, f"{script['wall']:.1f} s", f"{ours:.1f} s", f"{script['wall'] / ours:.2f}"]
        for name, (script, ours) in pairs.items()
    ]
    return markdown(["Wall time, cold cache", "Script", "genred", "Ratio"], rows)


def startup():
    import zmq

    def first_output(command):
        started = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            if "watch" in command:
                while publisher.recv() != b"\x01heartbeat/":
                    pass
            else:
                process.stdout.readline()
            taken = time.perf_counter() - started
            process.kill()
        return taken

    (short := scratch / "short.mp3").write_bytes(radio.read_bytes()[:24_000])
    with zmq.Context() as context, context.socket(zmq.XPUB) as publisher:
        publisher.xpub_verbose = True
        publisher.bind(endpoint := f"tcp://127.0.0.1:{free_port()}")
        commands = {
            "importing numpy, av and zmq": [sys.executable, "-uc", "import numpy, av, zmq; print()"],
            "`run`, to its first event": [*GENRED, "run", short, *LIGHT, "--json", *ANY_PORT],
            "`classify`, to its answer": [*GENRED, "classify", "--no-index", short, *LIGHT],
            "`watch`, to its subscription": [*GENRED, "watch", endpoint],
        }
        rounds = [[first_output(command) for command in commands.values()] for _ in range(15)]
    times = [sorted(column)[7] for column in zip(*rounds, strict=True)]
    rows = [
        [name, f"{1000 * taken:.0f} ms", f"{taken / times[0]:.2f}"] for name, taken in zip(commands, times, strict=True)
    ]
    return markdown(["Start-up", "Median", "Ratio"], rows)


def scaling():
    pairs = {
        "8 and 80 streams": [run_unpaced(*[radio] * count) for count in (8, 80)],
        "10 and 100 files": [[*GENRED, "classify", "--no-index", *LIGHT, copies(count)] for count in (10, 100)],
        "0.5 and 5 hours, `run`": [run_unpaced(longer(count)) for count in (10, 100)],
        "0.5 and 5 hours, `classify`": [
            [*GENRED, "classify", "--no-index", *LIGHT, longer(count)] for count in (10, 100)
        ],
    }
    rows = []
    for name, commands in pairs.items():
        small, large = map(measure, commands)
        rows.append([name, f"{large.wall / small.wall:.1f}", f"{small.megabytes:.0f} and {large.megabytes:.0f}"])
    return markdown(["Ten times the work", "Times as long", "MB, largest process"], rows)


@cache
def longer(repeats):
    with (path := scratch / f"{repeats} times.mp3").open("wb") as file:
        file.writelines(radio.read_bytes() for _ in range(repeats))
    return path


@cache
def copies(count):
    (folder := scratch / f"{count} copies").mkdir()
    for number in range(count):
        (folder / f"{number}.mp3").hardlink_to(radio)
    return folder


SECTIONS = {section.__name__: section for section in (startup, scaling, daemon, mfcc, musicnn, offline)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
parser.add_argument("--peers", type=Path, default=HERE.parent / ".venv-peers", help="their environment; made if absent")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    seconds = radio_mp3(radio := scratch / "radio.mp3")
    for chosen in arguments.sections or SECTIONS:
        print(SECTIONS[chosen](), flush=True)
