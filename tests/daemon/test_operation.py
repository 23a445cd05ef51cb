"""A running daemon as its operator meets it."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from genred.models.catalogue import locate_model
from support.http import get
from support.music import music
from support.needs import ROOT, program
from support.processes import daemon, eventually, free_port, genred, json_lines, refusal
from support.sound import mp3, write


@pytest.fixture
def radio(server):
    audio = mp3(music()) * 3
    server.routes["/"] = lambda request: (request.head(), request.trickle(audio, 8000))
    return server


def test_reload_touches_only_what_changed(radio, tmp_path):
    config, model = tmp_path / "genred.toml", tmp_path / "model.joblib"

    def configure(*names, extra=""):
        config.write_text(
            extra + "".join(f'streams.{n} = {{ source = "{radio.url}/?{n}", model = "{model}" }}\n' for n in names)
        )

    shutil.copyfile(locate_model("plsa"), model)
    configure("kept", "dropped")
    with daemon("--config", config, model=None, stderr=subprocess.PIPE, text=True) as tap:
        tap.until(kind="prediction", stream="kept", model="plsa")
        configure("kept", "added")
        assert genred("ctl", "reload").stdout == "added: added; removed: dropped\n"
        tap.until(stream="dropped", health="removed")
        tap.until(kind="heartbeat", streams=["kept", "added"])

        model.write_bytes(b"half a download")
        assert "not a genred model" in refusal("ctl", "reload", code=2)
        shutil.copyfile(locate_model("treeq"), model)
        configure("kept", extra="windw = 1\n")
        assert "nothing was reloaded" in refusal("ctl", "reload", code=2)
        configure("kept", extra='name = "other"\n')
        assert "needs a restart" in refusal("ctl", "reload", code=2)
        tap.until(kind="prediction", stream="added", model="plsa")

        configure("kept", "added")
        tap.process.send_signal(signal.SIGHUP)
        tap.until(kind="prediction", stream="kept", model="treeq")
    positions = [event["position"] for event in tap.seen(kind="prediction", stream="kept")]
    assert positions == [(index + 1) / 2 for index in range(len(positions))]
    assert sorted(request.target for request in radio.requests) == ["/?added", "/?dropped", "/?kept"]


def test_two_daemons_have_private_control_sockets_of_their_own(programme):
    assert "no daemon" in refusal("ctl", "status", code=1)
    with daemon(f"a={programme}") as one, daemon(f"b={programme}", "--name", "second") as two:
        one.until(kind="prediction")
        two.until(kind="prediction")
        assert sorted(
            name for status in json_lines(genred("ctl", "status", "--json")) for name in status["streams"]
        ) == ["a", "b"]
        assert "--daemon" in refusal("ctl", "reload", code=2)
        assert " live " in genred("ctl", "status", "--daemon", "second").stdout
        folder = Path(os.environ["GENRED_RUNTIME"])
        assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())} == {0o700, 0o600}


def test_a_silent_server_stalls_alone_and_no_secret_gets_out(radio, small_model, tmp_path):
    radio.routes |= {
        "/mute/hush": lambda request: request.pause(),
        "/empty/hush": lambda request: request.head(icy_name="x"),
    }
    port, base = free_port(), radio.url.replace("//", "//me:hush@")
    sources = [f"good={base}/?hush", f"{base}/mute/hush", f"{base}/empty/hush", f"{base}/absent/hush?token=hush"]
    with (tmp_path / "log").open("w") as log, daemon(*sources, "--metrics", port, model=small_model, stderr=log) as tap:
        connecting = tap.until(stream="127-0-0-1", health="connecting")
        assert tap.until(stream="127-0-0-1", health="stalled")["time"] - connecting["time"] < 10
        assert "404" in tap.ever(stream="127-0-0-1-3", health="stalled")["detail"]
        tap.ever(stream="127-0-0-1-2", health="stalled")
        tap.ever(stream="good", genre="chamber")
        metrics = get(port, "/metrics")[1]
        assert 'genred_stream_health{health="live",stream="good"} 1.0' in metrics
        assert 'genred_stream_genre{genre="chamber",stream="good"}' in metrics
        assert 'genred_stream_dropped_seconds_total{stream="good"} 0.0' in metrics
        assert json.loads(get(port, "/health")[1]) == {"working": True, "streams": {"live": 1, "stalled": 3}}
        assert [get(port, f"/health/{name}")[0] for name in ("good", "127-0-0-1", "absent")] == [200, 503, 404]
        assert get(port, "/metrics", Host="rebound.example.org")[0] == 421
        status = genred("ctl", "status").stdout
        tap.process.terminate()
        assert tap.process.wait(10) == 0
    assert "404" in (logged := (tmp_path / "log").read_text())
    assert "hush" not in logged + metrics + status + repr(tap.events)


def test_readiness_and_a_watchdog_that_starves_when_the_engine_does(programme, tmp_path):
    freeze = f"""
import os, time
from genred.daemon.engine import Engine
classify = Engine._classify
Engine._classify = lambda self: time.sleep(999) if os.path.exists("{tmp_path}/freeze") else classify(self)
"""
    write(tmp_path / "site/sitecustomize.py", freeze.encode())
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(20)
        env = {
            "NOTIFY_SOCKET": str(tmp_path / "notify"),
            "WATCHDOG_USEC": "1000000",
            "PYTHONPATH": str(tmp_path / "site"),
        }
        with daemon(programme, env=os.environ | env) as tap:
            assert systemd.recv(999) == b"READY=1"
            for _ in range(2):
                eventually(lambda: systemd.recv(999) == b"WATCHDOG=1")
            (tmp_path / "freeze").touch()
            messages = []
            while sum(message.startswith(b"STATUS=") for message in messages) < 3:
                messages.append(systemd.recv(999))
            assert messages[-2:] == [b"STATUS=1 live"] * 2
            tap.process.terminate()
            assert tap.process.wait(10) == 0


UNITS = sorted((ROOT / "systemd").rglob("*.service"))


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: str(unit.relative_to(ROOT / "systemd")))
def test_units_verify_and_system_ones_are_hardened(unit, tmp_path):
    copy = write(tmp_path / unit.name, unit.read_bytes().replace(b"/opt/genred/bin/genred", b"/bin/true"))
    analyze, is_user = [program("systemd-analyze"), "--man=no"], unit.parent.name == "user"
    env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    verified = subprocess.run(
        [*analyze, *["--user"] * is_user, "verify", copy], capture_output=True, text=True, env=env
    )
    assert (verified.returncode, unit.name in verified.stderr) == (0, False), verified.stderr
    if not is_user:
        rating = subprocess.run(
            [*analyze, "security", "--offline=true", "--threshold=25", copy], capture_output=True, text=True
        )
        assert rating.returncode == 0, rating.stdout


def test_a_signal_is_a_clean_stop_even_with_a_failed_stream(tmp_path):
    write(tmp_path / "notes.mp3", b"no audio" * 100)
    config = write(tmp_path / "genred.toml", b'streams.a.source = "notes.mp3"')
    with daemon("--config", config) as tap:
        tap.ever(stream="a", health="failed")
        tap.process.terminate()
        assert tap.process.wait(10) == 0
