import io
import os
import pickle

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genred.features import harmony, rhythm, timbre
from genred.features.musicnn import front_end as musicnn
from genred.models import ModelError, bundled_models, load_model, save_model
from genred.models.artifact import checksum
from genred.models.catalogue import inspect_model, locate_model
from genred.models.packing import PARTS, field_keys
from support.models import model_named
from support.sound import write

GOOD = locate_model("plsa").read_bytes()


def edited(**changes):
    """With a checksum that fits, as a file that was made so on purpose would have."""
    contents = pickle.loads(GOOD)
    header = {name: changes.pop(name, contents[name]) for name in ("format", "version")}
    contents = {name: value for name, value in (contents | changes).items() if name not in (*header, "checksum")}
    return pickle.dumps(header | {"checksum": checksum(contents)} | contents)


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
        (edited(labels=["only one"]), "do not fit"),
        (edited(scorer={"part": "unknown"}), "do not fit"),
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
    if hidden_in_array:
        content = edited(quantiser={"part": "codebook", "centres": array.getvalue()})
    else:
        content = pickle.dumps(pickle.loads(GOOD) | {"quantiser": Payload()})
    with pytest.raises(ModelError):
        load_model(write(tmp_path / "model.joblib", content))
    assert not (tmp_path / "ran").exists()


@given(
    position=st.integers(0, 1200) | st.integers(0, len(GOOD) - 1) | st.integers(-1500, -1),
    damage=st.binary(min_size=1, max_size=4) | st.just(bytes(65_536)),
)
def test_damage_is_refused_unless_it_changes_nothing(position, damage, tmp_path):
    damaged = bytearray(GOOD)
    start = position % len(GOOD)
    damaged[start : start + len(damage)] = damage[: len(GOOD) - start]
    try:
        loaded = load_model(write(tmp_path / "model.joblib", bytes(damaged)))
    except ModelError:
        return
    save_model(loaded, tmp_path / "again.joblib")
    assert joblib.load(tmp_path / "again.joblib") == pickle.loads(GOOD)


def test_zeroed_weights_are_refused(tmp_path):
    middle = len(GOOD) // 2
    with pytest.raises(ModelError, match="damaged"):
        load_model(write(tmp_path / "model.joblib", GOOD[:middle] + bytes(65_536) + GOOD[middle + 65_536 :]))


@pytest.mark.parametrize(
    ("name", "module", "constant", "value"),
    [
        ("light", timbre, "_STEEPEST", 3.5),
        ("light", timbre, "_OCTAVES", (30, 125, 250, 500, 1000, 2000, 4000, 7000)),
        ("light", harmony, "_KEY_HOPS", 7),
        ("light", rhythm, "_LAG_EDGES", (6, 9, 12, 15, 19, 24, 30, 40, 46, 57, 71, 90, 115, 148, 192)),
        ("plsa", timbre, "_STEEPEST", 3.5),
        ("musicnn", musicnn, "_STEADY_POWER", 0.14**2),
        ("musicnn", musicnn, "_LEVEL_HOPS", 11),
        ("musicnn", musicnn, "_POOLED_HOPS", 5),
    ],
)
def test_a_model_is_refused_once_its_features_have_changed(name, module, constant, value, monkeypatch):
    model_named(name)
    monkeypatch.setattr(module, constant, value)
    with pytest.raises(ModelError, match="trained on other features"):
        load_model(name)


def test_the_format_is_the_one_that_saved_files_have():
    """Classes may be renamed. A change to this list needs a default for a new field, or a migration."""
    frames = "window_ms step_ms preemphasis deltas rows stack kind"
    assert {name: " ".join(field_keys(part)) for name, part in PARTS.items()} == {
        "mfcc": f"{frames} coefficients bands low_hz high_hz lifter energy",
        "lpc": f"{frames} order cepstra",
        "texture": "kind",
        "musicnn": "kind texture embedding",
        "detector": "front_end network spans context priors least_clarity background",
        "projection": "mean scale weights biases",
        "codebook": "centres blur",
        "nearest-vote": "codebook genres neighbours",
        "tree": "columns thresholds children cells",
        "mixtures": "means variances log_weights",
        "mean": "size",
        "plsa": "word_given_topic topic_given_genre steps",
        "templates": "templates distance",
        "linear": "weights",
        "network": "layers",
        "calibration": "hops sharpness",
        "familiarity": "directions hops least",
        "prototypes": "reads whitening centres log_priors taught anchors",
        "anchors": "points bars genres tried",
    }


def test_a_misspelt_name_gets_its_nearest_match():
    with pytest.raises(ModelError, match="did you mean 'plsa'"):
        load_model("pLSA")
