"""Rebuilds the bundled models, all or those named, from the train and valid parts of the data."""

import subprocess
import sys
import tempfile
from pathlib import Path

from sounds import BACKGROUNDS, DATA

from genred.training.data.library import for_training
from genred.training.data.manifest import read_manifest

MODELS = Path(__file__).parents[1] / "models"
GTZAN, EMOTIFY = DATA / "gtzan/manifest.csv", DATA / "emotify/manifest.csv"

with tempfile.TemporaryDirectory() as noise:
    # The noise folders hold test clips too, so the train ones are linked into a folder of their own.
    for clip in for_training(read_manifest(DATA / "noise/manifest.csv")):
        if clip.path.parent.name in BACKGROUNDS:
            (Path(noise) / clip.path.name).symlink_to(clip.path)
    everything = [GTZAN, EMOTIFY, "--set", f"augment.rooms={DATA / 'rooms/train'}", "--set", f"augment.noise={noise}"]
    inputs = {"default": everything, "musicnn": everything, "plsa": [GTZAN], "treeq": [GTZAN], "olvq1": [GTZAN]}
    for name in sys.argv[1:] or inputs:
        command = ["train", *inputs[name], "--recipe", name, "--output", MODELS / f"{name}.joblib"]
        subprocess.run([sys.executable, "-P", "-m", "genred.cli", *command], check=True)
