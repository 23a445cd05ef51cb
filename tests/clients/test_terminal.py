import json
import subprocess

from rich.console import Console

from genred.clients import Change, Heartbeat, Prediction, Quiet, Status
from genred.clients.board import Board
from genred.clients.terminal import render
from support.processes import GENRED, running
from support.publishing import Feed

WHERE = {"daemon": "host", "run": "r", "stream": "radio", "time": 1.0}
JAZZ = {"state": "music", "genre": "jazz", "confidence": 0.75, "scores": {"jazz": 0.75, "blues": 0.25}}


def screen(*messages, height=25):
    board = Board()
    board.update(messages)
    console = Console(width=120, height=height, color_system=None)
    with console.capture() as capture:
        console.print(render(board, console))
    return capture.get()


def test_a_row_has_bars_and_shows_a_title_as_text():
    text = screen(Prediction(**WHERE, **JAZZ, position=65, title="[red]A\x1b[2J"))
    assert "jazz       ██████    75%" in text
    assert "1:05" in text
    assert "[red]A\ufffd[2J" in text


def test_a_replayed_status_does_not_undo_a_later_change():
    stale = Status(**WHERE, health="live", state="music", genre="polka", position=3)
    assert "polka" not in screen(Change(**WHERE, **JAZZ, position=5), stale)


def test_a_quiet_daemon_has_no_genre():
    text = screen(Prediction(**WHERE, **JAZZ, position=1), Quiet("tcp://there:1", "host", "r"))
    assert "jazz" not in text
    assert "No daemon answers at tcp://there:1" in text


def test_a_stream_missing_from_the_heartbeat_goes():
    assert "radio" not in screen(Prediction(**WHERE, position=1), Heartbeat(daemon="host", run="r", time=2, streams=[]))


def test_more_streams_than_lines_are_counted():
    assert "and 33 more" in screen(
        *(Prediction(**WHERE | {"stream": f"s{n}"}, position=1) for n in range(40)), height=10
    )


def test_watch_prints_json_from_two_daemons_and_stops_cleanly():
    with Feed(daemon="a", run="1") as one, Feed(daemon="b", run="2") as two:
        command = [*GENRED, "watch", "--json", one.endpoint, two.endpoint]
        with running(command, stdout=subprocess.PIPE) as watch:
            for feed in (one, two):
                feed.await_subscriber()
                feed.change()
                assert json.loads(watch.stdout.readline())["daemon"] == feed.daemon
            watch.terminate()
            assert watch.wait(10) == 0
