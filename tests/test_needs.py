"""The suite's own rules: who may read data, and that nothing is skipped or lost in silence."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support.needs import ROOT
from support.sound import write

SUITE = b"""
import threading

import pytest

from support.http import Server, get
from support.needs import data, program

@pytest.fixture(scope="module")
def shared():
    return data("present")

@pytest.mark.needs_data
def test_marked():
    assert data("present").read_text() == "here"

def test_unmarked():
    data("present")

@pytest.mark.needs_data
def test_shared_fixture(shared):
    pass

@pytest.mark.needs_data
def test_missing_data():
    data("missing")

def test_missing_program():
    program("a-program-that-nobody-has")

def in_a_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()

@pytest.mark.needs_data
def test_data_in_a_thread():
    in_a_thread(data, "present")

def test_skip_in_a_thread():
    in_a_thread(pytest.skip, "unseen")

def test_fault_in_a_server():
    with Server({"/": lambda request: [][0]}) as server, pytest.raises(ConnectionError):
        get(server.server_address[1], "/")
"""


@pytest.mark.parametrize(
    ("required", "skipped"),
    [("", {"missing_data", "missing_program"}), ("programs", {"missing_data"}), ("programs,data", set())],
)
def test_what_passes_skips_and_fails(required, skipped, tmp_path):
    write(tmp_path / "data/present", b"here")
    suite, report = write(tmp_path / "test_suite.py", SUITE), tmp_path / "report.xml"
    env = os.environ | {"GENRED_DATA": str(tmp_path / "data"), "GENRED_TESTS_REQUIRE": required, "PYTEST_ADDOPTS": ""}
    options = ["-c", ROOT / "pyproject.toml", "-p", "support.needs", "-p", "no:cacheprovider", "--junit-xml", report]
    command = [sys.executable, "-P", "-m", "pytest", *options, suite]
    result = subprocess.run(command, env=env | {"PYTHONPATH": str(ROOT / "tests")}, cwd=tmp_path, capture_output=True)
    outcomes = {
        case.get("name").removeprefix("test_"): {child.tag for child in case}
        for case in ElementTree.parse(report).iter("testcase")
    }
    assert len(outcomes) == SUITE.count(b"def test_"), result.stdout
    assert {name for name, tags in outcomes.items() if not tags} == {"marked"}
    assert {name for name, tags in outcomes.items() if tags == {"skipped"}} == skipped
