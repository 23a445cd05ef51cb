import re
import shutil

from genred.training.recipe import load_recipe
from support.music import music
from support.processes import LIGHT, genred, json_lines, refusal
from support.sound import mp3, write


def test_recipes_side_by_side_with_a_report(library, tmp_path):
    (library / "garage").rename(library / "<b>$garage_$")
    report = tmp_path / "report.html"
    plsa, gmm = json_lines(
        genred("evaluate", library, "-r", "plsa", "-r", "gmm", "--folds", 2, "--json", "--report", report)
    )
    assert (plsa["name"], gmm["name"], plsa["clips"]) == ("plsa", "gmm", 10)
    assert plsa["accuracy"] >= 0.8
    assert "artists unknown" in plsa["method"]
    assert len(plsa["learning_curve"]) >= 2
    page = report.read_text()
    assert "&lt;b&gt;$garage_$" in page
    assert set(re.findall(r'src="(\w+):', page)) == {"data"}


def test_a_saved_model_is_scored_on_the_test_rows_and_a_bad_file_counts_as_wrong(library, small_model):
    write(library / "bad.mp3", b"x")
    rows = ["path,genre,split", "chamber/5.mp3,chamber,test", "bad.mp3,garage,test", "garage/5.mp3,garage,train"]
    write(library / "list.csv", "\n".join(rows).encode())
    assert re.search(r"light +1/2 +50.0%", genred("evaluate", library / "list.csv", "--model", small_model).stdout)


def test_contradictions_are_refused(library):
    assert "only one" in refusal("evaluate", library, "-r", "light", "--folds", 2, "--split", code=2)
    assert "--recipe" in refusal("evaluate", library, "--folds", 2, "--model", "plsa", code=2)
    assert "split column" in refusal("evaluate", library, "-r", "light", "--split", code=2)


def test_tune_writes_a_recipe_that_loads(library, tmp_path):
    arguments = ["-r", "treeq", "--set", "leaves=2", "--set", "sample_rows=2000", "--try", "leaves=2,30", "--folds", 2]
    first, second = genred("tune", library, "-o", tmp_path / "best.toml", *arguments).stdout.splitlines()[:2]
    accuracies = [float(line.split("%")[0]) for line in (first, second)]
    assert load_recipe(str(tmp_path / "best.toml")).quantiser.leaves == (30 if accuracies[1] >= accuracies[0] else 2)
    assert "not 1" in refusal("tune", library, "-o", tmp_path / "x.toml", "-r", "treeq", "--try", "leaves=9,1", code=2)


def test_similar_ranks_the_same_genre_first_and_listens_only_to_what_is_new(library, tmp_path):
    query = write(tmp_path / "query.mp3", mp3(music("garage", 12)))
    first = genred("similar", query, library, *LIGHT, "--json", "--top", 3)
    assert all("/garage/" in match["path"] for match in json_lines(first))
    assert "10 new" in first.stderr
    shutil.copyfile(query, library / "copy.mp3")
    second = genred("similar", query, library, *LIGHT, "--json", "--top", 4)
    assert "1 new" in second.stderr
    assert json_lines(second) == [{"path": str(library / "copy.mp3"), "distance": 0}, *json_lines(first)]
    assert genred("similar", query, library, *LIGHT).stderr == ""


def test_a_manifest_may_give_a_second_genre(library, small_model, tmp_path):
    rows = [f"{library}/garage/{n}.mp3;Chamber;{also}" for n, also in enumerate([" Garage", "", "polka", "garage"], 1)]
    (tmp_path / "also.csv").write_text("\n".join(["Path;Genre;Also", *rows]))
    (result,) = json_lines(genred("evaluate", tmp_path / "also.csv", "-m", small_model, "--json"))
    assert (result["accuracy"], result["accuracy_without_also"]) == (0.5, 0)
    tables = genred("evaluate", tmp_path / "also.csv", "-m", small_model)
    assert "without also" in tables.stdout
    assert "not among the genres: 'polka'" in tables.stderr
