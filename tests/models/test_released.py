"""Models that users saved with a release open, and answer as they did."""

import json

import pytest

from genred.models import classify_file, load_model, save_model
from support.models import need_musicnn
from support.needs import beside_the_data, data

pytestmark = pytest.mark.needs_data


@pytest.mark.parametrize("name", ["default", "musicnn", "plsa", "treeq-lpc", "olvq1", "gmm"])
def test_format_1_scores_as_it_did_also_once_saved_again(name, tmp_path):
    folder = beside_the_data("released/2dfd0c3")
    if name == "musicnn":
        need_musicnn()
    lines = map(json.loads, (folder / "scores.jsonl").read_text().splitlines())
    expected = [line for line in lines if line["model"] == f"{name}.joblib"]
    released = load_model(folder / f"{name}.joblib")
    save_model(released, tmp_path / "again.joblib")
    assert len(expected) == 4
    for model in (released, load_model(tmp_path / "again.joblib")):
        for line in expected:
            assert classify_file(data(line["path"]), model).scores == pytest.approx(line["scores"], abs=0.01)
