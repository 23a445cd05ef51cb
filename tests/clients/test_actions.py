import os
import time
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

from genred.clients import Change, Prediction, Quiet, Status, actions
from genred.clients.actions import Actions
from genred.clients.conditions import Condition
from support.pipes import full_pipe
from support.processes import GENRED, eventually, free_endpoint, refusal, running
from support.publishing import Feed


@contextmanager
def acting(folder, command, *options, **process):
    (log := folder / "log").touch()
    with (
        Feed() as feed,
        running([*GENRED, "watch", feed.endpoint, "--exec", command, *options], cwd=folder, **process) as watch,
    ):
        feed.await_subscriber()
        yield feed, lambda count: eventually(lambda: len(lines := log.read_text().splitlines()) >= count and lines)
        watch.terminate()
        assert watch.wait(10) == 0


def test_the_start_and_changes_that_last(tmp_path):
    title = "$(touch pwned); `touch pwned` '\" *"
    with acting(tmp_path, 'echo "$GENRED_PREVIOUS>$GENRED_GENRE $GENRED_TITLE" >> log', "--dwell", 1) as (feed, lines):
        feed.change(title=title)
        assert lines(1) == [f">jazz {title}"]
        feed.change(genre="polka")
        time.sleep(0.2)
        feed.change(genre="blues")
        assert lines(2)[1:] == ["jazz>blues "]
    assert not (tmp_path / "pwned").exists()


def test_a_command_gets_the_users_variables_and_none_of_genreds_tuning(tmp_path):
    env = {name: value for name, value in os.environ.items() if "MALLOC_" not in name and "_NUM_THREADS" not in name}
    own = {"MALLOC_ARENA_MAX": "1", "OMP_NUM_THREADS": "3"}
    command = "echo $(env | grep -e ^MALLOC_ -e _NUM_THREADS= | sort) >> log"
    with acting(tmp_path, command, env=env | own) as (feed, lines):
        feed.change()
        assert lines(1) == ["MALLOC_ARENA_MAX=1 OMP_NUM_THREADS=3"]


def test_a_blocked_log_holds_up_neither_commands_nor_the_stop(tmp_path):
    with (
        full_pipe() as (_, blocked),
        acting(tmp_path, "echo $GENRED_GENRE >> log; exit 1", stderr=blocked) as (feed, lines),
    ):
        for count, genre in enumerate(("jazz", "polka", "blues"), start=1):
            feed.change(genre=genre)
            assert lines(count)[-1] == genre


def test_a_filter(tmp_path):
    with acting(tmp_path, 'echo "$GENRED_STREAM $GENRED_LABEL" >> log', "--genre", "Blues,silence") as (feed, lines):
        feed.change("a")
        feed.change("b", "blues")
        assert lines(1) == ["b blues"]
        feed.change("a", None, state="silence")
        assert lines(2) == ["b blues", "a silence"]


def test_a_hanging_command_holds_up_neither_other_streams_nor_its_successor(tmp_path):
    with acting(tmp_path, 'trap "" TERM; echo "$GENRED_GENRE $$" >> log; [ $GENRED_GENRE != jazz ] || sleep 60') as (
        feed,
        lines,
    ):
        feed.change()
        hanging = int(lines(1)[0].split()[1])
        feed.change(genre="polka")
        feed.change("other", "rock")
        feed.change(genre="blues")
        assert [line.split()[0] for line in lines(3)] == ["jazz", "rock", "blues"]
        assert not psutil.pid_exists(hanging)


def test_dead_air_of_changing_kinds_is_one_alarm(tmp_path):
    with acting(tmp_path, 'echo "$GENRED_STREAM $GENRED_LABEL" >> log', "--genre", "dead", "--dwell", 1) as (feed, _):
        feed.change("pause", None, state="silence")
        time.sleep(0.2)
        feed.change("pause")

        def log_after_more_changes():
            for state in ("silence", "noise") * 5:
                feed.change("off", None, state=state)
                time.sleep(0.2)
            return (tmp_path / "log").read_text()

        assert eventually(log_after_more_changes) == "off dead\n"


def test_a_daemon_that_never_answers_is_unknown(tmp_path):
    Actions(f'echo "$GENRED_LABEL" > {tmp_path}/log').update([Quiet("tcp://127.0.0.1:1", "", "")])
    eventually(lambda: (tmp_path / "log").exists() and (tmp_path / "log").read_text() == "unknown\n")


def test_a_condition_its_end_and_their_variables(tmp_path):
    values = "$GENRED_TEMPO/$GENRED_ENERGY/$GENRED_VALENCE/$GENRED_LEVEL"
    options = ["--when", "energy>0.7", "--when", "level >= -30", "--on-end", f"echo off {values} >> log"]
    with acting(tmp_path, f"echo on {values} >> log", *options) as (feed, lines):
        feed.hear(tempo=123.6, energy=0.8, valence=0.0)
        assert lines(1) == ["on 124/0.80/0.00/-20"]
        feed.hear(genre=None, state="speech")
        assert lines(2)[1:] == ["off ///-20"]


def test_a_wrong_call_is_refused():
    call = ["watch", free_endpoint()]
    assert "energy runs from 0 to 1" in refusal(*call, "--exec", "true", "--when", "energy>70", code=2)
    assert "give it a command" in refusal(*call, "--when", "energy>0.7", code=2)
    assert "--when or --genre" in refusal(*call, "--exec", "true", "--on-end", "true", code=2)


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays a prediction's fields each second of a made-up clock. Gives the commands that ran, with their seconds."""

    def run(seconds, *when, **options):
        (log := tmp_path / "log").write_text("")
        on, off = (f"echo {word} $GENRED_TITLE >> {log}" for word in ("on", "off"))
        runner = Actions(on, on_end=off, conditions=[Condition.parse(text) for text in when], **options)
        others = set(psutil.Process().children())
        for now, fields in enumerate(seconds):
            monkeypatch.setattr(actions, "time", SimpleNamespace(monotonic=lambda now=now: now))
            usual = {"stream": "radio", "time": now, "position": now, "state": "music", "title": str(now)}
            runner.update([Prediction(**usual | fields)])
            psutil.wait_procs(set(psutil.Process().children()) - others)
        return log.read_text().splitlines()

    return run


def energies(*values, genre="jazz"):
    return [{"energy": value, "genre": genre} for value in values]


def test_a_value_near_the_threshold_does_not_flicker(play):
    seconds = energies(0.69, 0.7, 0.71, 0.69, 0.72, 0.66, 0.65, 0.69, 0.71, None, 0.69)
    assert play(seconds, "energy>0.7") == ["on 2", "off 6", "on 8", "off 9"]
    assert play(energies(None, 0.3, 0.49, 0.51, 0.31), "energy<=0.3:0.5") == ["on 1", "off 3"]


def test_the_dwell_holds_for_the_start_and_the_end_and_bridges_null(play):
    seconds = energies(0.8, 0.8, 0.1, 0.8, 0.8, 0.8, None, None, 0.68, 0.68, 0.68, 0.1, None, 0.2)
    assert play(seconds, "energy>0.7", dwell=2) == ["on 5", "off 13"]


def test_a_new_genre_runs_the_command_again_only_if_it_was_asked_for(play):
    seconds = [*energies(0.8), *energies(0.8, genre="rock"), *energies(0.8, genre="pop"), *energies(0.2, 0.8)]
    assert play(seconds, "energy>0.7") == ["on 0", "off 3", "on 4"]
    assert play(seconds, "energy>0.7", only=["jazz", "rock"]) == ["on 0", "on 1", "off 2", "on 4"]


def test_a_genre_may_be_spelt_as_in_a_files_tag(play):
    assert play([{"genre": "jazz"}, {"genre": "hiphop"}, {"genre": "jazz"}], only=["Hip-Hop"]) == ["on 1", "off 2"]


def test_dead_air_ends_whatever_follows_it(play):
    seconds = [{"state": "silence"}] * 3 + [{"genre": "jazz"}, {"state": "speech"}, {"genre": "rock"}]
    assert play(seconds, only=["dead"], dwell=2) == ["on 2", "off 5"]


@pytest.mark.parametrize("conditions", [[], ["energy<0.7"]])
def test_the_first_run_has_the_present_numbers_and_not_those_of_an_old_change(conditions, tmp_path):
    stream = {"stream": "radio", "time": 0, "state": "music", "genre": "jazz"}
    command = f'echo "$GENRED_TITLE $GENRED_ENERGY" >> {(log := tmp_path / "log")}'
    runner = Actions(command, conditions=list(map(Condition.parse, conditions)))
    runner.update(
        [Change(**stream, position=35, energy=0.1, title="old"), Status(**stream, position=635, health="live")]
    )
    runner.update([Prediction(**stream, position=637, energy=0.3, title="new")])
    assert eventually(lambda: log.exists() and log.read_text()) == "new 0.30\n"
