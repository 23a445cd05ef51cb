"""Rebuilds the bundled models, all or those named, from the train and valid parts of the data."""

import shutil
import subprocess
import sys
from pathlib import Path

import corpus

from genred.common.storage import cache_folder

MODELS = Path(__file__).parents[1] / "models"


def augmentation_folders():
    """The data's folders hold test clips too, so the train ones are copied. They stay, or the cache would be stale."""
    folder = cache_folder() / "augmentation"
    if not folder.exists():
        voices = corpus.voices("train")
        for name in ("noise", "voices"):
            (folder / name).mkdir(parents=True)
        for path in corpus.backgrounds("train"):
            shutil.copyfile(path, folder / "noise" / path.name)
        # KTSA's many short parts have only a few speakers.
        corpus.write_voices([voice for voice in voices if voice.group != "ktsa"], folder / "voices")
    return {"rooms": corpus.DATA / "rooms/train", "noise": folder / "noise", "voices": folder / "voices"}


def settings():
    """How the bundled models differ from the recipes' defaults. Rock and pop are common on air, so they keep a lead."""
    changes = augmentation_folders() | {"copies": 16, "balance": 0.6}
    return [f"{key}={value}" for key, value in changes.items()]


def main(names):
    manifests = {name: corpus.DATA / name / "manifest.csv" for name in corpus.GENRE_SETS}
    everything = [*manifests.values(), *(f"--set={change}" for change in settings())]
    inputs = {"musicnn": everything, "light": everything} | {
        name: [manifests["gtzan"]] for name in ("plsa", "treeq", "olvq1")
    }
    for name in names or inputs:
        command = ["train", *inputs[name], "--recipe", name, "--output", MODELS / f"{name}.joblib"]
        subprocess.run([sys.executable, "-P", "-m", "genred.cli", *command], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
