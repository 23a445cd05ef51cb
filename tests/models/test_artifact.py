import contextlib
import io
import os
import pickle

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.models import ModelError, bundled_models, load_model, save_model
from genred.models.catalogue import inspect_model, locate_model
from support.sound import write

GOOD = locate_model("plsa").read_bytes()


def edited(**changes):
    return pickle.dumps(pickle.loads(GOOD) | changes)


def leaves(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


@pytest.mark.parametrize("name", bundled_models())
def test_a_saved_model_is_plain_data_that_joblib_opens(name, tmp_path):
    save_model(inspect_model(name), tmp_path / "copy.joblib")
    contents = joblib.load(tmp_path / "copy.joblib")
    assert contents == joblib.load(locate_model(name))
    assert {type(leaf) for leaf in leaves(contents)} <= {str, int, float, bool, bytes, type(None)}
    assert os.listdir(tmp_path) == ["copy.joblib"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD[: len(GOOD) // 2], "cut short"),
        (b"", "not a genred model"),
        (b"ID3\x04 an mp3", "not a genred model"),
        (pickle.dumps({"weights": [1, 2]}), "not a genred model"),
        (edited(version=99), "upgrade genred"),
        (edited(labels=["only one"]), "damaged"),
        (edited(scorer={"part": "Unknown"}), "damaged"),
    ],
    ids=["truncated", "empty", "audio", "foreign", "newer", "labels", "part"],
)
def test_bad_files_are_refused_in_one_line(content, cause, tmp_path):
    with pytest.raises(ModelError, match=cause) as refusal:
        load_model(write(tmp_path / "model.joblib", content))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("hidden_in_array", [False, True])
def test_nothing_in_a_model_file_runs(hidden_in_array, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.save(array := io.BytesIO(), np.array([Payload()]), allow_pickle=True)
    content = edited(quantiser={"part": "Codebook", "centres": array.getvalue() if hidden_in_array else Payload()})
    with pytest.raises(ModelError):
        load_model(write(tmp_path / "model.joblib", content))
    assert not (tmp_path / "ran").exists()


@given(position=st.integers(0, 1200) | st.integers(-1500, -1), value=st.integers(0, 255))
def test_a_damaged_byte_gives_a_working_model_or_a_refusal(position, value, tmp_path):
    damaged = bytearray(GOOD)
    damaged[position] = value
    with contextlib.suppress(ModelError):
        assert len(load_model(write(tmp_path / "model.joblib", bytes(damaged))).labels) == 10


def test_a_misspelt_name_gets_its_nearest_match():
    with pytest.raises(ModelError, match="did you mean 'plsa'"):
        load_model("pLSA")
