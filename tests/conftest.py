import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from support.http import Server
from support.needs import data
from support.pulse import Room
from support.sound import synthetic

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["GENRED_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["GENRED_RUNTIME"] = str(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def programme(tmp_path_factory):
    return synthetic(tmp_path_factory.mktemp("programme"))


@pytest.fixture
def library(tmp_path):
    """Two genre folders of five clips."""
    for genre in ("classical", "metal"):
        (tmp_path / "library" / genre).mkdir(parents=True)
        for number in range(5, 100, 20):
            shutil.copyfile(
                data(f"gtzan/{genre}/{genre}.{number:05}.mp3"), tmp_path / "library" / genre / f"{number}.mp3"
            )
    return tmp_path / "library"


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def room():
    with Room() as made:
        yield made
