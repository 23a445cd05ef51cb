"""Programs and data that a user's machine may lack."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("GENRED_DATA", ROOT.parent / "shared" / "data")).absolute()


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def data(relative):
    path = DATA / relative
    if not path.exists():
        absent(f"{path} is missing; set GENRED_DATA to the folder of test data")
    return path


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        absent(f"the program {name} is not installed")
    return found
