"""Tempo, energy and valence on the test parts, beside peers: `character.py [PEERS_PYTHON]`.

The peers' environment is the one that speed.py makes.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
from conditions import CONDITIONS, MODELS, corpus, model_named
from harness import ANY_PORT, DATA, GENRED, markdown, measure, radio_mp3

from genred.audio.decode import load
from genred.common.units import HOP, HOP_SECONDS, RATE
from genred.models import Classifier, Listening, pipeline
from genred.models.character.mood import AXES
from genred.models.character.tempo import PulseAnalyser
from genred.models.listener import Listener
from genred.training.workers import Workers, one_thread

HERE = Path(__file__).parent
HIGH = {"energy": "high", "valence": "positive"}
STREAMS = 32
STAGES = (
    (pipeline, "mood_scores"),
    (pipeline, "novelty_curves"),
    (PulseAnalyser, "run"),
    (Listener, "describe_music"),
)


def rows_of(name):
    with (DATA / name).open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    return [row | {"path": (DATA / name).parent / row["path"]} for row in rows]


def hear(job):
    """A clip's summary, and its readings as a new stream."""
    model, condition, seed, source = job
    sound = CONDITIONS[condition](load(source) if isinstance(source, Path) else source, np.random.default_rng(seed))
    classifier = Classifier(model_named(model))
    return classifier.feed(sound, RATE), classifier.summary()


def hear_all(model, condition, sources):
    import character  # workers can unpickle its functions only under their module's real name

    return list(Workers().map(character.hear, [(model, condition, *each) for each in enumerate(sources)], ""))


def tempo_table(peers_python):
    rows = rows_of("gtzan/tempo.csv")
    truth, paths = np.array([float(row["bpm"]) for row in rows]), [row["path"] for row in rows]

    def figures(tempos):
        right = (
            np.abs((np.array([each or 0 for each in tempos]) / truth)[:, None] / [1, 2, 3, 1 / 2, 1 / 3] - 1) <= 0.04
        )
        return f"{right[:, 0].mean():.1%} and {right.any(axis=1).mean():.1%}"

    table = []
    for condition in ("as it is", "through rooms", "crushed 8:1"):
        heard = hear_all("light", condition, paths)
        whole = [summary.tempo for _, summary in heard]
        early, late = ([readings[hop].tempo for readings, _ in heard] for hop in (round(10 / HOP_SECONDS) - 1, -1))
        table.append(
            [f"genred, {condition}", *map(figures, (whole, late, early)), f"{whole.count(None) / len(rows):.1%}"]
        )
    with tempfile.NamedTemporaryFile("w") as listing:
        print(json.dumps(list(map(str, paths))), file=listing, flush=True)
        peers = json.loads(subprocess.check_output([peers_python, HERE / "peers.py", "tempos", listing.name]))
    for name, its in peers.items():
        table.append([name, figures(its["30 s"]), "", figures(its["the first 10 s"]), ""])
        print(f"{name}: {1000 * its['cpu'] / 30 / len(rows):.2f} ms of CPU for a second of audio")
    return markdown([f"Tempo, {len(rows)} clips", "whole clip", "live, at its end", "after 10 s", "null"], table)


def mood_table():
    rows, table = rows_of("records/moods.csv"), []
    for model in MODELS:
        for condition in ("as it is", "crushed 8:1", "through rooms"):
            summaries = [summary for _, summary in hear_all(model, condition, [row["path"] for row in rows])]
            table.append([f"{model}, {condition}"])
            for axis in AXES:
                values = np.array([getattr(summary, axis) for summary in summaries], float)
                is_high = np.array([row[axis] == HIGH[axis] for row in rows])
                spread = "{:.2f} to {:.2f}".format(*np.nanpercentile(values, [10, 90]))
                table[-1] += [f"{np.mean(np.where(is_high, values > 0.5, values <= 0.5)):.1%}", spread]
    return markdown([f"Mood, {len(rows)} clips", "energy", "10th to 90th centile", "valence", "the same"], table)


def steadiness():
    songs = [song.samples for song in corpus.songs("test") if len(song.samples) > 60 * RATE]
    heard = [readings for readings, _ in hear_all(MODELS[0], "as it is", songs)]
    jumps = [
        sum(abs(np.log(after / before)) > 0.25 for before, after in pairwise(r.tempo for r in its[80:] if r.tempo))
        for its in heard
    ]
    steps = np.abs(
        np.concatenate([np.diff(np.array([(r.energy, r.valence) for r in its], float), axis=0) for its in heard])
    )
    with_tempo = np.mean([bool(reading.tempo) for its in heard for reading in its])
    return (
        f"{len(songs)} whole songs have a tempo {with_tempo:.0%} of the time."
        f" After 40 s it jumps by over a quarter in {np.count_nonzero(jumps)} of them, {sum(jumps)} times in all."
        f" From hop to hop, the mood moves by {np.nanmedian(steps):.3f}, and 99 % of the time by under"
        f" {np.nanpercentile(steps, 99):.3f}.\n"
    )


def cost():
    """The CPU time inside the stages of the three, beside that of a whole daemon on unpaced MP3s."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = radio_mp3(radio := Path(folder) / "radio.mp3")
        command = [*GENRED, "run", "--unpaced", "--model", "light", "--workers", 1, *ANY_PORT, *[radio] * STREAMS]
        daemon, sound = min(measure(command).cpu for _ in range(3)), load(radio)
    audio = np.array([np.roll(sound, 7 * RATE * number) for number in range(STREAMS)]).reshape(STREAMS, -1, HOP)

    def once(hops):
        listeners, profile = [Listener(model_named("light"), Listening()) for _ in audio], Counter()
        with ExitStack() as patches:
            for owner, name in STAGES:
                patches.enter_context(patch.object(owner, name, timed(getattr(owner, name), profile)))
            for start in range(0, audio.shape[1], hops):
                pipeline.listen(listeners, np.ascontiguousarray(audio[:, start : start + hops]))
        return profile.total()

    with one_thread():
        rows = {"the daemon, with light": daemon} | {
            f"the three, {n} hops at once": min(once(n), once(n)) for n in (1, 8)
        }
    table = [[name, f"{1000 * cpu / STREAMS / seconds:.3f}", f"{cpu / daemon:.1%}"] for name, cpu in rows.items()]
    return markdown([f"{STREAMS} streams", "ms of CPU for a second of audio", "of the daemon"], table)


def timed(stage, profile):
    def run(*arguments, **options):
        started = time.thread_time()
        result = stage(*arguments, **options)
        profile[stage.__name__] += time.thread_time() - started
        return result

    return run


if __name__ == "__main__":
    print(cost(), flush=True)
    print(tempo_table(sys.argv[1] if sys.argv[1:] else HERE.parent / ".venv-peers/bin/python"), flush=True)
    print(mood_table(), flush=True)
    print(steadiness())
