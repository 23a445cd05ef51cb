"""More than one process, and more than one daemon."""

import signal
import subprocess

import psutil
import pytest

from genred.clients import Subscriber
from genred.clients.board import Board
from support.music import music
from support.processes import ANY_PORT, GENRED, LIGHT, daemon, eventually, genred, json_lines
from support.sound import mp3


@pytest.mark.parametrize("over_http", [False, True])
def test_a_dead_worker_is_replaced_and_disturbs_only_its_own_streams(over_http, server, programme):
    audio = mp3(music())
    server.routes["/"] = lambda request: (request.head(), request.trickle(audio, 8000))
    server.routes["/file"] = programme.read_bytes()
    programme = f"{server.url}/file" if over_http else programme
    names = ["a", "b", "c", "d"]
    with daemon("--workers", 2, f"a={server.url}", f"b={server.url}", f"c={programme}", f"d={programme}") as tap:
        for name in names:
            tap.ever(kind="prediction", stream=name, position=2)
        workers = psutil.Process(tap.process.pid).children()
        workers[0].kill()
        hit = {tap.until(health="stalled", genre=None)["stream"] for _ in range(2)}
        for name in names:
            tap.ever(kind="prediction", stream=name, position=6)
        assert {event["stream"] for event in tap.seen(health="stalled")} == hit
        workers = psutil.Process(tap.process.pid).children()
        assert len(workers) == 2
        tap.process.send_signal(signal.SIGKILL)
        eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    for name in names:
        heard = [(event["seq"], event["position"]) for event in tap.seen(kind="prediction", stream=name)]
        assert heard == [(number, number / 2) for number in range(1, len(heard) + 1)]
    c, d = ([event["level_db"] for event in tap.seen(kind="prediction", stream=name)][:12] for name in "cd")
    assert c == d  # the file went on from where it was


def test_workers_give_the_same_scores_as_one_engine(programme):
    def scores(workers):
        options = [*LIGHT, "--unpaced", "--json", "--workers", workers, *ANY_PORT]
        events = json_lines(genred("run", programme, programme, *options))
        return {(event["stream"], event["seq"]): event["scores"] for event in events if event["kind"] == "prediction"}

    assert scores(2) == {key: pytest.approx(value, abs=1e-4) for key, value in scores(1).items()}


def test_two_daemons_behind_one_client(programme):
    board = Board()
    with (
        daemon(programme, "--name", "east") as east,
        daemon(programme, "--name", "west") as west,
        Subscriber([east.endpoint, west.endpoint], quiet_seconds=3) as subscriber,
    ):

        def healths():
            board.update(subscriber.drain(0.1))
            return {key[0]: row.health for key, row in board.rows.items()}

        eventually(lambda: healths() == {"east": "live", "west": "live"})
        east.process.kill()
        eventually(lambda: healths() == {"east": "unknown", "west": "live"})


def test_workers_can_read_a_shells_pipes(programme):
    script = f'"$@" run a=<(cat {programme}) b=<(cat {programme}) -m light --workers 2 --bind "tcp://127.0.0.1:*"'
    assert subprocess.check_output(["bash", "-c", script, "-", *GENRED], text=True).count("silence") == 2
