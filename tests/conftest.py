import os

import pytest
from hypothesis import HealthCheck, settings

from genred.models import save_model
from genred.training.data.library import read_library
from genred.training.recipe import load_recipe
from genred.training.train import train
from genred.training.workers import ALONE
from support.http import Server
from support.library import write_library
from support.music import GENRES
from support.pulse import Room
from support.sound import synthetic

pytest_plugins = ["support.needs"]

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
    return write_library(tmp_path / "library", ("chamber", "garage"))


@pytest.fixture(scope="session")
def small_model(tmp_path_factory, _private_folders):
    """The file of a model that knows the synthetic genres, for tests that expect a genre to be named.

    It is so sure of them that its scores hardly vary. To compare scores, use a bundled model.
    """
    folder = tmp_path_factory.mktemp("small")
    clips = read_library([write_library(folder / "library", GENRES)], ALONE)
    save_model(train(clips, load_recipe("light", ["copies=2"]), ALONE), folder / "small.joblib")
    return folder / "small.joblib"


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def room():
    with Room() as made:
        yield made
