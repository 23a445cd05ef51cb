import os
import sys

import pytest

from genred.features.musicnn.uv_settings import pip_variables


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project whose environment uv made. Its user's settings are in uv/uv.toml."""
    for name in (".venv", "uv"):
        (tmp_path / name).mkdir()
    (tmp_path / ".venv/pyvenv.cfg").write_text("home = /usr/bin\nuv = 0.9.0\n")
    (tmp_path / "uv/uv.toml").write_text('index-url = "http://user.example"')
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setattr(os, "environ", {"XDG_CONFIG_HOME": str(tmp_path)})
    return tmp_path


def test_variables_outrank_the_project_which_outranks_the_user(project):
    assert pip_variables()["PIP_INDEX_URL"] == "http://user.example"
    (project / "pyproject.toml").write_text('tool.uv.index = [{ url = "http://project.example", default = true }]')
    assert pip_variables()["PIP_INDEX_URL"] == "http://project.example"
    os.environ.update(UV_DEFAULT_INDEX="my-own=http://own.example/?a=b", UV_INDEX_MY_OWN_PASSWORD="p@ss")
    assert pip_variables()["PIP_INDEX_URL"] == "http://:p%40ss@own.example/?a=b"


def test_further_indexes_and_offline(project):
    chosen = project / "chosen.toml"
    chosen.write_text('index = [{ url = "http://b.example" }, { url = "http://c.example", explicit = true }]')
    os.environ.update(UV_CONFIG_FILE=str(chosen), UV_INDEX="http://a.example/?a=b", UV_OFFLINE="1", UV_FIND_LINKS="a,b")
    assert pip_variables() == {
        "PIP_EXTRA_INDEX_URL": "http://a.example/?a=b http://b.example",
        "PIP_FIND_LINKS": "a b",
        "PIP_NO_INDEX": "1",
    }


@pytest.mark.parametrize("text", ["not toml", "index = 3", "index = [{}]", "pip = 1", "find-links = [1]"])
def test_bad_settings_raise_nothing(project, text):
    (project / "uv.toml").write_text(text)
    assert isinstance(pip_variables(), dict)


def test_other_environments_are_left_to_pip(project):
    (project / ".venv/pyvenv.cfg").write_text("home = /usr/bin\n")
    assert pip_variables() == {}
