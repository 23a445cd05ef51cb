"""A history of format 1 is read as it is, even in a folder that cannot be written, and is migrated by a recorder."""

import fcntl
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from genred.clients.history import store
from support.history import played, record, spans, track
from support.http import get
from support.needs import beside_the_data
from support.processes import LIGHT, accepts, eventually, free_endpoint, free_port, genred, refusal, running

SPAN = "stream INTEGER NOT NULL, start REAL NOT NULL, end REAL NOT NULL, state TEXT NOT NULL, genre TEXT NOT NULL"
FORMAT_1 = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE streams (id INTEGER PRIMARY KEY, daemon TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (daemon, name));
CREATE TABLE closed_spans ({SPAN}, title TEXT NOT NULL, PRIMARY KEY (stream, start)) WITHOUT ROWID;
CREATE TABLE open_spans ({SPAN}, title TEXT NOT NULL, PRIMARY KEY (stream));
CREATE VIEW spans AS SELECT * FROM closed_spans UNION ALL SELECT * FROM open_spans;
CREATE TABLE airtime (
    stream INTEGER NOT NULL, day INTEGER NOT NULL, state TEXT NOT NULL, genre TEXT NOT NULL, seconds BLOB NOT NULL,
    PRIMARY KEY (day, stream, state, genre)
) WITHOUT ROWID;
PRAGMA application_id = 0x676E7264;
PRAGMA user_version = 1;
INSERT INTO streams VALUES (1, 'host', 'radio');
"""
START = int(time.time()) - 3600
# Root may write anywhere. Modules are loaded first, as nobody may have no access to them.
AS_A_USER = """
import os, pathlib, sys, zoneinfo, encodings.idna, concurrent.futures.thread
import genred.cli.report, genred.cli.web, genred.clients.history.airtime_page, genred.clients.web.server
import genred.common.system, zmq.asyncio
from genred.cli.main import main
from genred.clients.history import store
if os.getuid() == 0:
    os.setgroups([]), os.setgid(65534), os.setuid(65534)
"""
KILLED_AT_A_STATEMENT = """
import itertools, os, pathlib, sqlite3, sys
from genred.clients.history.recorder import recording
connect, statements = sqlite3.connect, itertools.count()
def doomed(*arguments, **options):
    database = connect(*arguments, **options)
    database.set_trace_callback(lambda _: next(statements) == int(sys.argv[2]) and os.kill(os.getpid(), 9))
    return database
sqlite3.connect = doomed
with recording(pathlib.Path(sys.argv[1]), None):
    pass
"""


def as_a_user(*arguments, code="main()"):
    return [sys.executable, "-P", "-c", f"{AS_A_USER}\n{code}", *map(str, arguments)]


def format_1(path):
    """An old recorder's connection. The jazz is in the main file, and the rock so far only in the log."""
    database = sqlite3.connect(path)
    database.executescript(FORMAT_1)
    with database:
        store.add_closed_spans(database, [store.Span(1, START, START + 60, "music", "jazz")])
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with database:
        database.execute("INSERT INTO open_spans VALUES (1, ?, ?, 'music', 'rock', '')", (START + 60, START + 90))
    return closing(database)


def layout(path):
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT *, (SELECT count(*) FROM sqlite_schema WHERE name = 'plays') FROM pragma_user_version"
        return database.execute(query).fetchone()


@pytest.fixture
def old(tmp_path):
    with format_1(path := tmp_path / "history.db"):
        return path


@pytest.fixture
def locked(tmp_path):
    """Makes a read-only folder with a history and these of its companions. Only their owner can reach pytest's."""

    def make(*suffixes):
        path = Path(folder) / "history.db"
        with format_1(source := tmp_path / "history.db"):
            for suffix in ("", *suffixes):
                shutil.copy(f"{source}{suffix}", folder)
        if "-wal" not in suffixes:  # closing has moved everything into the main file
            shutil.copy(source, folder)
        for file in path.parent.iterdir():
            file.chmod(0o444)
        os.chmod(folder, 0o555)
        return path

    with tempfile.TemporaryDirectory() as folder:
        yield make


def test_a_report_leaves_it_alone_and_a_recorder_migrates_it(old):
    content, before = old.read_bytes(), genred("report", "--db", old).stdout
    assert "format 1, which has no plays" in refusal("report", "--db", old, "--plays", code=1)
    assert old.read_bytes() == content
    assert genred("report", "--db", record(old, [])).stdout == before
    record(old, [track(START, 0, 70, "polka")])
    assert (layout(old), spans(old), len(played(old))) == ((2, 1), [("polka", 70), ("rock", 20)], 1)


def test_a_migration_that_is_killed_at_any_statement_is_whole_or_absent(old, tmp_path):
    layouts = set()
    for statement in count():
        path = shutil.copy(old, tmp_path / f"{statement}.db")
        code = subprocess.run([sys.executable, "-P", "-c", KILLED_AT_A_STATEMENT, path, str(statement)]).returncode
        assert code == -signal.SIGKILL
        layouts.add(found := layout(path))
        assert spans(path) == spans(record(path, [])) == [("jazz", 60), ("rock", 30)]
        if found[0] == 2:
            break
    assert layouts == {(1, 0), (2, 1)}


def test_a_filing_that_fails_does_not_migrate_it(old, programme, tmp_path):
    content, call = old.read_bytes(), ["record", "--db", old, "--stream", "radio", *LIGHT, "--file", programme]
    assert "absent.mp3" in refusal(*call, tmp_path / "absent.mp3", "--at", "2024-01-01 06:00", code=1)
    assert "in the future" in refusal(*call, "--at", time.strftime("%F %T"), code=2)
    assert (layout(old), old.read_bytes()) == ((1, 0), content)


def test_it_is_not_migrated_under_an_older_recorder(old, programme):
    with open(f"{old}-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another recorder" in refusal("record", free_endpoint(), "--db", old, code=1)
        filing = ["--file", programme, "--at", "2024-01-01 06:00", "--stream", "radio", *LIGHT]
        assert "restart that recorder" in refusal("record", "--db", old, *filing, code=1)
    assert layout(old) == (1, 0)


@pytest.mark.parametrize("suffixes", [(), ("-wal",), ("-shm",), ("-wal", "-shm")], ids="+".join)
def test_all_that_was_committed_is_read_in_a_folder_that_cannot_be_written(suffixes, locked):
    path, port = locked(*suffixes), free_port()
    files = {file: file.read_bytes() for file in path.parent.iterdir()}
    lines = subprocess.check_output(as_a_user("report", "--db", path, "--log"), text=True).splitlines()
    assert [line.split()[-1] for line in lines] == ["jazz", "rock"]
    page_elsewhere = f"genred.clients.web.server._STATIC = {str(path.parent)!r}\nmain()"  # the checkout may be private
    with running(as_a_user("web", free_endpoint(), "--listen", port, "--history", path, code=page_elsewhere)):
        eventually(lambda: accepts(port))
        assert "rock" in str(get(port, "/api/history")[1])
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == files


def test_a_log_that_cannot_be_read_is_not_passed_over(locked):
    path = locked("-wal")
    Path(f"{path}-wal").chmod(0)
    result = subprocess.run(as_a_user("report", "--db", path), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"cannot read {path}-wal" in result.stderr


def test_a_change_under_a_reader_without_locks_is_an_error(locked):
    path = locked()
    code = "with store.open_history(pathlib.Path(sys.argv[1])): input('open\\n')"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running(as_a_user(path, code=code), text=True, **pipes) as reader:
        reader.stdout.readline()
        path.parent.chmod(0o755)
        path.chmod(0o644)
        record(path, [])
        assert "changed while it was being read" in reader.communicate("\n")[1]


@pytest.mark.needs_data
def test_the_released_history_reports_as_it_did_also_once_migrated(tmp_path):
    folder = beside_the_data("released/2dfd0c3")
    path = Path(shutil.copyfile(folder / "history.db", tmp_path / "history.db"))
    for version in (1, 2):
        for name, options in (("total", ["--by", "total"]), ("log", ["--log"])):
            report = genred("report", "--db", path, "--tz", "UTC", "--csv", *options).stdout
            assert report == (folder / f"history-{name}.csv").read_text()
        assert layout(path)[0] == version
        record(path, [])
