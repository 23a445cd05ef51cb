"""`default` is musicnn, or light where its weights cannot be had. Every test has a package index of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from genred.features.musicnn import weights
from genred.models.catalogue import locate_model
from support.index import WHEEL, Index
from support.models import musicnn_wheel, need_musicnn
from support.processes import (
    ANY_PORT,
    GENRED,
    accepts,
    daemon,
    eventually,
    free_port,
    genred,
    json_lines,
    refusal,
    running,
)

NAME = "from genred.models import *; print(load_model().name)"
UNPACED = ["--json", "--unpaced", *ANY_PORT]


@pytest.fixture
def index(tmp_path):
    with Index(tmp_path) as started:
        yield started


@pytest.fixture
def cached(index):
    """The weights' file in the index's user's cache."""
    need_musicnn()
    (folder := index.cache / "musicnn").mkdir(parents=True)
    return shutil.copyfile(weights.weights_file(), folder / weights.weights_file().name)


def python(code, env, seconds=20):
    """The words that a program prints, and its lines on standard error."""
    limit = f"import genred.models.default as default; default.FETCH_SECONDS = {seconds}\n"
    result = subprocess.run([sys.executable, "-P", "-c", limit + code], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split(), result.stderr.splitlines()


def models_in(result):
    return {event["model"] for event in json_lines(result) if event["kind"] == "prediction"}


def test_the_weights_are_fetched_once_and_events_name_musicnn(index, programme):
    index.serve(musicnn_wheel().read_bytes())
    assert models_in(genred("run", programme, *UNPACED, env=index.env)) == {"musicnn"}
    genred("model", "get", "musicnn", env=index.env)
    assert python(NAME, index.env) == (["musicnn"], [])
    assert (index.asked(WHEEL), index.leftovers()) == (1, [])


def test_workers_agree_on_light_and_one_line_says_why(index, programme):
    result = genred("run", programme, programme, "--workers", 2, *UNPACED, env=index.env)
    assert models_in(result) == {"light"}
    (line,) = (line for line in result.stderr.splitlines() if "musicnn" in line)
    assert all(words in line for words in ("using light", "no package index offers", "genred model get musicnn"))
    assert index.asked() == 1


def test_a_program_tries_once_and_hears_of_it_once(index, programme):
    code = f"""{NAME}
from genred.training.recipe import load_recipe
for _ in range(3):
    classify_file({str(programme)!r})
print(Classifier().model.name, load_recipe().name)"""
    names, lines = python(code, index.env)
    assert (names, len(lines), index.asked()) == (["light"] * 3, 1, 1)


@pytest.mark.parametrize("behave", [Index.hang, Index.trickle])
def test_a_slow_index_is_given_up_and_left_alone_for_a_while(index, behave):
    behave(index)
    names, (line,) = python(NAME, index.env, seconds=4)
    assert (names, index.leftovers()) == (["light"], [])
    assert "within 4 s" in line
    index.routes.clear()
    index.requests.clear()
    names, (line,) = python(NAME, index.env)
    assert (names, index.requests) == (["light"], [])
    assert "in the last hour" in line
    genred("model", "get", "musicnn", env=index.env, code=1)
    assert index.asked() == 1
    python(NAME, index.env | {"PIP_INDEX_URL": f"{index.url}/other"}, seconds=200)
    assert index.asked("/other/musicnn/") == 1
    os.utime(index.cache / "musicnn/last-failure", (0, 0))
    python(NAME, index.env)
    assert index.asked() == 2


def test_a_closed_port_and_a_wrong_wheel_are_named(index):
    closed = index.env | {"PIP_INDEX_URL": f"http://user:secret@127.0.0.1:{free_port()}/simple"}
    _, (line,) = python(NAME, closed, seconds=200)
    assert "cannot be reached" in line
    assert "secret" not in line
    index.serve(b"something else")
    _, (line,) = python(NAME, index.env, seconds=200)
    assert "damaged or different" in line
    assert not index.cache.exists()


def heed_interrupts():
    """A shell starts background jobs with SIGINT ignored, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_download_too(index, programme, number):
    index.trickle()
    # This model would wait for ten minutes.
    command = [*GENRED, "classify", programme, "-m", "musicnn"]
    with running(command, env=index.env, stderr=subprocess.PIPE, preexec_fn=heed_interrupts) as process:
        eventually(lambda: index.asked(WHEEL))
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    eventually(lambda: not index.leftovers())


def test_musicnn_by_name_or_in_a_file_never_falls_back(index, programme, library, tmp_path):
    mine = shutil.copyfile(locate_model("musicnn"), tmp_path / "mine.joblib")
    for model in ("musicnn", mine):
        result = genred("classify", programme, "-m", model, env=index.env, code=1)
        assert f"the model {model} needs musicnn's weights" in result.stderr
    assert "musicnn's weights" in genred("model", "info", mine, env=index.env).stdout
    assert "--from FILE" in genred("train", library, "-r", "musicnn", "-o", mine, env=index.env, code=1).stderr


def test_an_unwritable_cache_costs_no_download(index):
    index.cache.touch()
    names, (line,) = python(NAME, index.env)
    assert (names, index.requests) == (["light"], [])
    assert "set GENRED_CACHE" in line


def test_damaged_weights_are_fetched_again_or_done_without(index, cached):
    good = cached.read_bytes()
    cached.write_bytes(good[:2_000_000] + bytes(4) + good[2_000_004:])
    assert python(NAME, index.env, seconds=200)[0] == ["light"]
    index.serve(musicnn_wheel().read_bytes())
    assert python(NAME, index.env) == (["musicnn"], [])


def test_zeroed_bytes_never_change_a_tensor_unnoticed(index, cached, monkeypatch):
    monkeypatch.setenv("GENRED_CACHE", str(index.cache))
    good, expected = cached.read_bytes(), dict(np.load(cached))
    for start in [*range(0, 300, 12), *range(300, len(good), 200_000), *range(len(good) - 400, len(good), 5)]:
        cached.write_bytes(good[:start] + bytes(12) + good[start + 12 :])
        monkeypatch.setattr(weights, "_held", {})
        try:
            np.testing.assert_equal(weights.load_tensors(seconds=0), expected)
        except weights.WeightsError:
            continue


def test_describing_and_the_demo_ask_no_index(index):
    assert genred("model", "list", env=index.env).stdout.startswith("default ")
    assert json.loads(genred("model", "info", "--json", env=index.env).stdout)["name"] == "light"
    assert "musicnn" not in genred("demo", "--unpaced", env=index.env).stderr
    assert index.requests == []


def test_the_demo_fetches_meanwhile_without_waiting(index):
    index.hang()
    with running([*GENRED, "demo", "--unpaced", "--fetch"], env=index.env, stdout=subprocess.PIPE) as demo:
        assert any(b"silence" in line for line in demo.stdout)
        eventually(index.asked)
        demo.terminate()
        demo.wait()
    eventually(lambda: not index.leftovers())
    index.serve(musicnn_wheel().read_bytes())
    genred("demo", "--unpaced", "--fetch", env=index.env)
    assert (index.cache / "musicnn/msd-musicnn.npz").exists()


def test_check_names_the_model_and_systemd_never_downloads(index, programme, tmp_path):
    (config := tmp_path / "genred.toml").write_text(f'streams.a = {{ source = "{programme}", model = "musicnn" }}')
    env = index.env | {"NOTIFY_SOCKET": str(tmp_path / "notify")}
    assert f"GENRED_CACHE={index.cache} genred model get musicnn" in refusal("run", "-c", config, env=env, code=2)
    assert models_in(genred("run", programme, *UNPACED, env=env)) == {"light"}
    assert index.requests == []
    config.write_text(config.read_text().replace('"musicnn"', '"default"'))
    assert genred("run", "-c", config, "--check", env=index.env).stdout.endswith("with light\n")
    assert index.asked() == 1


def test_a_reload_takes_up_new_weights_and_nothing_takes_them_away(index, programme, tmp_path):
    wheel = musicnn_wheel()
    (config := tmp_path / "genred.toml").write_text("".join(f'streams.{n}.source = "{programme}"\n' for n in "ab"))
    with daemon("-c", config, "--workers", 2, model=None, env=index.env) as tap:
        reload = ["ctl", "reload", "--daemon", tap.process.pid]
        assert tap.until(kind="prediction")["model"] == "light"
        assert genred(*reload).stdout == "reloaded; no change to any stream's settings\n"
        genred("model", "get", "musicnn", "--from", wheel, env=index.env)
        assert genred(*reload).stdout == "changed: a, b\n"
        tap.until(kind="prediction", model="musicnn")
        shutil.rmtree(index.cache)
        assert genred(*reload).stdout == "reloaded; no change to any stream's settings\n"
        psutil.Process(tap.process.pid).children()[0].kill()
        lost = tap.until(kind="status", health="stalled")["stream"]
        assert tap.until(kind="prediction", stream=lost)["model"] == "musicnn"
    assert index.asked() == 1


def test_training_falls_back_once_for_all_its_workers(index, library, tmp_path):
    result = genred("train", library, "-o", tmp_path / "mine.joblib", "--set", "copies=0", "-j", 2, env=index.env)
    assert "recipe:        light" in result.stdout
    assert (result.stderr.count("using light"), index.asked()) == (1, 1)


def test_a_cluster_gets_the_weights_from_its_client(index, cached, library, tmp_path):
    port, dask = free_port(), [sys.executable, "-P", "-m", "dask"]
    address, bare = f"tcp://127.0.0.1:{port}", index.env | {"GENRED_CACHE": str(tmp_path / "worker")}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with (
        running([*dask, "scheduler", "--port", port, *local], env=bare),
        running([*dask, "worker", address, "--nthreads", 2, "--no-nanny", *local], env=bare),
    ):
        eventually(lambda: accepts(port))
        options = ["-o", tmp_path / "mine.joblib", "--set", "copies=0", "--scheduler", address]
        assert "recipe:        musicnn" in genred("train", library, *options, env=index.env).stdout
    assert list((tmp_path / "worker/features").iterdir())
    assert index.requests == []
