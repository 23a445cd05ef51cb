import re
import shutil

from genred.training.recipe import load_recipe
from support.music import music
from support.processes import genred, json_lines, refusal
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
    assert (plsa["comparison"]["result"], gmm["comparison"]["result"]) == ("tied", "tied")
    assert (plsa["run"]["data"], plsa["settings"]["quantiser"]["words"]) == ([str(library)], 2000)
    page = report.read_text()
    assert "&lt;b&gt;$garage_$" in page
    assert set(re.findall(r'src="(\w+):', page)) == {"data"}


def test_a_saved_model_is_scored_on_the_test_rows_and_a_bad_file_is_listed_and_left_out(library, small_model):
    write(library / "bad.mp3", b"x")
    rows = ["path,genre,split", "chamber/5.mp3,chamber,test", "bad.mp3,garage,test", "garage/5.mp3,garage,train"]
    write(library / "list.csv", "\n".join(rows).encode())
    tables = genred("evaluate", library / "list.csv", "--model", small_model).stdout
    assert re.search(r"light +1/1 +100.0%", tables)
    assert re.search(
        r"Files to relabel\n.*\n.*bad.mp3 +garage +unreadable, and left out of the figures: not audio", tables
    )


def test_unreadable_files_and_small_genres_are_in_no_figure(library):
    bad = [write(library / name, b"x") for name in ("garage/bad.mp3", "polka/1.mp3", "polka/2.mp3")]
    for name in ("lone/1.mp3", "twins/1.mp3", "twins/2.mp3"):
        write(library / name, mp3(music("garage", 8, seed=len(name))))
    done = genred("evaluate", library, "-r", "plsa", "--folds", 2, "--json", "-j", 1)
    (result,) = json_lines(done)
    assert (result["clips"], result["no_scores"], list(result["per_genre"])) == (10, 0, ["chamber", "garage"])
    assert [row["path"] for row in result["unreadable"]] == list(map(str, bad))
    assert re.findall(r"left out the genre '(\w+)'", done.stderr) == ["lone", "polka", "twins"]


def test_copies_in_two_genres_are_listed_with_the_unreadable_files(library):
    original, copy = library / "garage/1.mp3", library / "chamber/copy.mp3"
    shutil.copyfile(original, copy)
    bad = write(library / "garage/bad.mp3", b"x")
    write(library / "lone/1.mp3", mp3(music("garage", 8, seed=9)))
    (result,) = json_lines(genred("evaluate", library, "-r", "treeq", "--folds", 2, "--json", "-j", 1))
    listed = [(row["path"], row["problem"]) for row in result["relabel"]]
    assert listed[:3] == [(str(copy), "conflict"), (str(original), "conflict"), (str(bad), "unreadable")]
    assert result["relabel"][0]["copies"] == [{"path": str(original), "genre": "garage"}]
    assert (result["left_out"], result["comparison"]) == (["lone"], None)


def test_playlists_are_scored_once_a_track_and_in_the_models_spelling(library, small_model):
    for name, folder in (("Cham-ber", "chamber"), ("GARAGE", "garage")):
        write(library / f"{name}.m3u", f"{folder}\ngarage/1.mp3\n".encode())
    done = genred("evaluate", *library.glob("*.m3u"), "-m", small_model, "--json")
    assert ([(result["right"], result["clips"]) for result in json_lines(done)], done.stderr) == ([(10, 10)], "")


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


def test_a_manifest_may_give_a_second_genre(library, small_model, tmp_path):
    rows = [f"{library}/garage/{n}.mp3;Chamber;{also}" for n, also in enumerate([" Garage", "", "polka", "garage"], 1)]
    (tmp_path / "also.csv").write_text("\n".join(["Path;Genre;Also", *rows]))
    (result,) = json_lines(genred("evaluate", tmp_path / "also.csv", "-m", small_model, "--json"))
    assert (result["accuracy"], result["accuracy_without_also"]) == (0.5, 0)
    tables = genred("evaluate", tmp_path / "also.csv", "-m", small_model)
    assert "without also" in tables.stdout
    assert "not among the genres: 'polka'" in tables.stderr
