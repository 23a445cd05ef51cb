import os
import signal
import subprocess
import time

import pytest

from genred.audio.decode import load
from genred.models import Classifier
from support.music import music
from support.processes import ANY_PORT, LIGHT, Tap, daemon, free_endpoint, genred, json_lines, refusal
from support.sound import mp3, write


def test_events_read_with_plain_pyzmq(small_model, tmp_path):
    song = write(tmp_path / "song.wav", music(seconds=45))
    with daemon("--unpaced", f"hall={song}", model=small_model) as tap:
        tap.until(health="ended")
        assert tap.process.wait(10) == 0
    predictions = tap.seen(kind="prediction")
    assert [event["seq"] for event in predictions] == list(range(1, 2 * 45 + 1))
    assert [event["position"] for event in predictions] == [event["seq"] / 2 for event in predictions]
    assert set(tap.topics) - {"heartbeat/"} == {f"{kind}/hall/" for kind in ("prediction", "change", "track", "status")}
    middle = predictions[40]
    assert (middle["v"], middle["state"], middle["genre"], middle["title"]) == (1, "music", "chamber", None)
    assert abs(middle["time"] - time.time()) < 60
    assert list(dict.fromkeys(event["health"] for event in tap.seen(kind="status"))) == ["connecting", "live", "ended"]
    changes = tap.seen(kind="change")
    verdicts = [{"state": event["state"], "genre": event["genre"]} for event in changes]
    assert [event["previous"] for event in changes] == [None, *verdicts[:-1]]
    assert verdicts[-1] == {"state": None, "genre": None}


def test_several_files_and_stdin_score_as_the_classifier_does(tmp_path):
    path = write(tmp_path / "song.wav", music(seconds=20))
    with path.open("rb") as file:
        events = json_lines(genred("run", "--json", "--unpaced", *ANY_PORT, *LIGHT, path, path, "-", stdin=file))
    expected = Classifier("light").feed(load(path), 16000)
    for name in ("song", "song-2", "stdin"):
        heard = [event for event in events if event["kind"] == "prediction" and event["stream"] == name]
        assert [event["scores"] for event in heard] == [pytest.approx(reading.scores, abs=1e-4) for reading in expected]


def test_a_pipe_is_heard_as_it_arrives():
    with daemon("-", stdin=subprocess.PIPE) as tap:
        tap.process.stdin.write(mp3(music(seconds=4)))
        tap.process.stdin.flush()
        tap.until(kind="prediction", position=3.5)
        tap.process.stdin.close()
        assert tap.process.wait(10) == 0


def test_files_play_in_real_time(tmp_path):
    with daemon(write(tmp_path / "song.wav", music(seconds=3))) as tap:
        tap.until(health="ended")
    times = [event["time"] for event in tap.seen(kind="prediction")]
    assert times[-1] - times[0] > 2


def test_an_http_stream(server, small_model):
    audio = mp3(music(seconds=12))
    server.routes["/radio"] = lambda request: request.live(audio)
    with daemon(f"radio={server.url}/radio?a=b", model=small_model) as tap:
        tap.until(kind="prediction", stream="radio", genre="chamber")


def test_a_microphone(room, small_model, tmp_path):
    room.start()
    assert "mic:pulse" in genred("devices", env=room.env).stdout
    with daemon("mic:pulse", model=small_model, env=room.env) as tap:
        tap.until(kind="prediction", stream="mic-pulse", state="silence")
        room.play(write(tmp_path / "song.wav", music()))
        tap.until(kind="change", genre="chamber")


def test_a_late_subscriber_gets_the_current_state_of_its_topics_only(programme):
    with daemon(f"radio1={programme}", f"radio10={programme}") as first:
        first.until(kind="change", stream="radio1")
        first.ever(kind="change", stream="radio10")
        for _ in range(2):
            late = Tap(first.endpoint, "change/radio1/")
            with late.socket:
                assert late.until(timeout=3)["stream"] == "radio1"
        first.until(lambda event: first.events.count(event) > 1, kind="change", stream="radio1")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_clean_stop(number, programme):
    with daemon(programme, "-", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as tap:
        tap.until(kind="prediction")
        tap.process.send_signal(number)
        assert {tap.until(health="ended")["stream"] for _ in range(2)} == {"programme", "stdin"}
        assert tap.process.wait(10) == 0
        assert b"Traceback" not in tap.process.stderr.read()


def test_a_bad_file_fails_alone(programme, tmp_path):
    result = genred(
        "run", "--json", "--unpaced", *ANY_PORT, *LIGHT, programme, write(tmp_path / "bad.mp3", b"x" * 999), code=1
    )
    last = {event["stream"]: event["health"] for event in json_lines(result) if event["kind"] == "status"}
    assert last == {"programme": "ended", "bad": "failed"}
    assert "not audio" in result.stderr


def test_errors_say_what_to_do(programme):
    assert "give a file" in refusal("run", *LIGHT, "absent.mp3", code=2)
    assert "given twice" in refusal("run", *LIGHT, f"a={programme}", f"a={programme}", code=2)
    with daemon(programme, endpoint=free_endpoint()) as tap:
        tap.until(kind="status")
        assert "--bind" in refusal("run", *LIGHT, "--bind", tap.endpoint, programme, code=1)


def test_without_portaudio_files_work_and_the_microphone_says_what_to_install(programme, tmp_path):
    write(tmp_path / "sitecustomize.py", b"import ctypes.util\nctypes.util.find_library = lambda name: None\n")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = genred("run", "--unpaced", *ANY_PORT, *LIGHT, "mic", programme, env=env, code=1)
    assert "apt install libportaudio2" in result.stderr
    assert "silence" in result.stdout
    assert "apt install libportaudio2" in refusal("devices", env=env, code=1)


def test_a_stream_that_is_not_wav_brings_no_library_warning(tmp_path):
    with subprocess.Popen(["cat", write(tmp_path / "song.mp3", mp3(music(seconds=4)))], stdout=subprocess.PIPE) as pipe:
        assert "Warning" not in genred("run", "--unpaced", *ANY_PORT, *LIGHT, "-", stdin=pipe.stdout).stderr
