import subprocess
import sys
from contextlib import contextmanager, suppress

import joblib
import psutil
import pytest

from genred.common.parallel import WORKER_DIED
from genred.models import save_model
from genred.training.data.library import read_library
from genred.training.recipe import load_recipe
from genred.training.train import train
from genred.training.workers import ALONE, Workers
from support.processes import eventually, running

PROGRAM = """
import os, sys, time
from pathlib import Path
from genred.common.parallel import map_files
from genred.errors import GenredError
from genred.training.workers import Workers

def work(path):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(300)

if __name__ == "__main__":
    paths = [Path("song")] * 1000
    try:
        list({call})
    except GenredError as error:
        sys.exit(str(error))
"""
pools = pytest.mark.parametrize("call", ["map_files(work, paths, 2)", "Workers(2).map(work, paths, '')"])


@contextmanager
def at_work(call, folder):
    """A program's process, its two busy workers, and all its children."""
    (script := folder / "program.py").write_text(PROGRAM.format(call=call))
    with running([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        workers = [psutil.Process(int(process.stdout.readline())) for _ in range(2)]
        children = psutil.Process(process.pid).children()
        try:
            yield process, workers, children
        finally:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pools
def test_a_killed_worker_is_a_one_line_error(call, tmp_path):
    with at_work(call, tmp_path) as (process, workers, _):
        workers[0].kill()
        assert process.communicate()[1] == f"{WORKER_DIED}\n"


@pools
def test_a_killed_parent_leaves_no_children(call, tmp_path):
    with at_work(call, tmp_path) as (process, _, children):
        process.kill()
        eventually(lambda: all(map(has_ended, children)))


@pytest.mark.parametrize("name", ["plsa", "treeq"])
def test_a_seed_gives_the_same_model_with_any_number_of_jobs(name, library, tmp_path):
    clips = read_library([library], ALONE)
    for jobs in (1, 3):
        save_model(train(clips, load_recipe(name), Workers(jobs)), tmp_path / f"{jobs}.joblib")
    assert joblib.load(tmp_path / "1.joblib") == joblib.load(tmp_path / "3.joblib")
