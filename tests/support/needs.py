"""Programs and data that a user's machine may lack.

A test that lacks either is skipped, unless $GENRED_TESTS_REQUIRE names `programs` or `data`: then it fails.
Only tests of accuracy on real recordings, and tests against outside references, may read data. They carry the mark
`needs_data`, and `data()` refuses all others, so those run alike on every machine.

This module is also a pytest plugin: its hooks tell `data()` who is calling.
"""

import os
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_DATA = Path(os.environ.get("GENRED_DATA", ROOT.parent / "shared" / "data")).absolute()
_may_read_data = [False]


def _required():
    return set(os.environ.get("GENRED_TESTS_REQUIRE", "").replace(",", " ").split())


def require_main_thread():
    """A skip ends only the thread that raises it. Refusing on every machine shows the mistake to its author."""
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("a thread cannot skip a test; get programs and data before starting it")


def absent(reason, kind="programs"):
    require_main_thread()
    (pytest.fail if kind in _required() else pytest.skip)(reason)


def data(relative):
    require_main_thread()
    if not _may_read_data[-1]:
        raise RuntimeError("only a test marked needs_data, or a fixture of its own, may read data; try support.music")
    path = _DATA / relative
    if not path.exists():
        absent(f"{path} is missing; set GENRED_DATA to the folder of test data", "data")
    return path


def beside_the_data(relative):
    """Files that users saved with a release, and inputs that once failed. They lie next to the data's usual place."""
    data(".")
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        absent(f"{path} is missing", "data")
    return path


def program(name):
    require_main_thread()
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        absent(f"the program {name} is not installed")
    return found


@contextmanager
def _data_access(allowed):
    _may_read_data.append(allowed)
    try:
        yield
    finally:
        _may_read_data.pop()


def pytest_configure():
    if unknown := _required() - {"programs", "data"}:
        raise pytest.UsageError(f"GENRED_TESTS_REQUIRE may name programs and data, not {min(unknown)!r}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with _data_access(item.get_closest_marker("needs_data") is not None):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef):
    # A fixture that outlives its test could hand the data to an unmarked one.
    with _data_access(_may_read_data[-1] and fixturedef.scope == "function"):
        return (yield)
