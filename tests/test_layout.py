"""The import rules of docs/architecture.md, and the package as it is installed."""

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.models import without_musicnn
from support.needs import ROOT, program
from support.processes import ANY_PORT

MAY_IMPORT = {
    "common": set(),
    "audio": set(),
    "features": set(),
    "models": {"audio", "features"},
    "training": {"audio", "features", "models"},
    "library": {"audio", "models", "clients"},
    "daemon": {"audio", "models"},
    "clients": set(),
    "demo": {"audio", "daemon"},
    "cli": {"audio", "features", "models", "training", "library", "daemon", "clients", "demo"},
}


def modules(*folders):
    paths = [path.relative_to(ROOT).with_suffix("") for folder in folders for path in (ROOT / folder).rglob("*.py")]
    return [".".join(("genred", *path.parts)).removesuffix(".__init__") for path in paths]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_folders_import_only_what_lies_below_them(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        nodes = ast.walk(ast.parse(path.read_text()))
        imported |= {n.module.split(".")[0] for n in nodes if isinstance(n, ast.ImportFrom) and n.level == depth}
    assert imported & set(MAY_IMPORT) <= MAY_IMPORT[folder] | {"common"}


def test_the_daemon_and_clients_leave_the_training_libraries_alone():
    code = f"import sys, {', '.join(modules('daemon', 'clients', 'models'))}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"sklearn", "matplotlib", "scipy", "sounddevice"} & set(loaded)


def test_the_clients_that_only_relay_events_leave_numpy_alone():
    names = ", ".join(f"genred.clients.{name}" for name in ("actions", "alerts", "display", "faults", "mqtt", "osc"))
    code = f"import sys, {names}; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(origin, tmp_path, programme):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__"))
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if origin == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", source, "-w", tmp_path], check=True)
        requirement = next(tmp_path.glob("*.whl"))
    else:
        git = [program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
            subprocess.run([*git, *step], check=True)
        requirement = f"git+{source.as_uri()}"
    # A new environment that borrows the dependencies. A plain path entry does not activate the editable checkout.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python, genred = tmp_path / "env/bin/python", tmp_path / "env/bin/genred"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", requirement], check=True)
    (next((tmp_path / "env/lib").glob("*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(source)

    def output(*command):
        return subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | without_musicnn(tmp_path / "cache"), text=True
        )

    everything = ", ".join(modules(*MAY_IMPORT))
    assert Path(output(python, "-c", f"import {everything}; print(genred.__file__)")).is_relative_to(tmp_path)
    installed = next((tmp_path / "env/lib").glob("*/site-packages/genred"))
    for folder in MAY_IMPORT:
        for path in (ROOT / folder).rglob("*.*"):
            assert path.suffix == ".pyc" or (installed / path.relative_to(ROOT)).exists()
    assert re.search(r"\w+ \(\d+%\)", output(genred, "demo", "--unpaced"))
    assert "silence" in output(genred, "run", "--unpaced", *ANY_PORT, programme)
