import pytest

from genred.errors import UsageError
from genred.models import save_model
from genred.training.data.library import read_library
from genred.training.evaluation.evaluate import evaluate_model
from genred.training.recipe import load_recipe
from genred.training.train import train
from genred.training.workers import ALONE
from support.music import music
from support.processes import ANY_PORT, genred, json_lines
from support.sound import mp3, write

COMBINATIONS = [
    "light copies=2",
    "words copies=0",
    "plsa scorer.kind=network",
    "plsa",
    "plsa projection.kind=raw",
    "gmm",
    "treeq",
    "treeq scorer.kind=vote rows=frames step_ms=50 stack=3",
    "treeq scorer.kind=plsa",
    "treeq-lpc cepstra=true distance=euclidean",
    "olvq1 neighbours=3",
    "olvq1 front_end.kind=lpc output=histogram scorer.kind=templates",
]


@pytest.mark.parametrize("combination", COMBINATIONS)
def test_live_scores_equal_offline_scores(combination, library, tmp_path):
    name, *changes = combination.split()
    model = train(read_library([library], ALONE), load_recipe(name, changes), ALONE)
    save_model(model, tmp_path / "model.joblib")
    song = write(tmp_path / "song.mp3", mp3(music("garage", 20)))
    (tmp_path / "one.csv").write_text(f"path,genre\n{song},garage")
    (offline,) = evaluate_model(model, read_library([tmp_path / "one.csv"], ALONE), ALONE).outcomes
    arguments = ["--json", "--unpaced", "--window", 60, *ANY_PORT, "-m", tmp_path / "model.joblib"]
    live = [event for event in json_lines(genred("run", song, *arguments)) if event["kind"] == "prediction"]
    assert offline.right
    assert live[-1]["scores"] == pytest.approx(offline.summary.scores, abs=1e-4)


@pytest.mark.parametrize(
    ("combination", "message"),
    [
        ("gmm scorer.kind=plsa", "not a histogram"),
        ("olvq1 scorer.kind=templates", "quantiser.output=histogram"),
        ("plsa scorer.kind=sum", "cannot use"),
        ("light scorer.kind=plsa", "scorer.kind=network"),
        ("plsa stack=3", "needs rows"),
        ("treeq quantiser.leafs=9", "did you mean 'leaves'"),
        ("treeq scorer.kind=cosine", "unknown scorer.kind"),
        ("treeq leaves=1", "not 1"),
        ("treeq leaves=many", "integer"),
        ("treeq kind=lpc", "several sections"),
        ("treeq leaves", "key=value"),
        ("tree", "did you mean 'treeq'"),
    ],
)
def test_senseless_recipes_are_refused(combination, message):
    name, *changes = combination.split()
    with pytest.raises(UsageError, match=message):
        load_recipe(name, changes)


def test_a_short_key_is_looked_up_in_the_new_kind():
    assert load_recipe("treeq", ["topics=7", "scorer.kind=plsa"]).scorer.topics == 7
    with pytest.raises(UsageError, match="several sections"):
        load_recipe("light", ["projection.kind=encoder", "hidden=64"])
