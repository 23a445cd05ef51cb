import pytest

from genred.library import index


@pytest.fixture(autouse=True)
def index_file(tmp_path, monkeypatch):
    """Each test starts with an empty index."""
    monkeypatch.setenv("GENRED_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/index.db"


@pytest.fixture
def heard(monkeypatch):
    """The names of the files that this process hears."""
    names, analyse = [], index.analyse
    monkeypatch.setattr(index, "analyse", lambda model, path: names.append(path.name) or analyse(model, path))
    return names
