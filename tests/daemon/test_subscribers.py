"""Keys, limits, and subscribers that misbehave."""

import socket
import stat
import subprocess

import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from genred.clients import Subscriber
from genred.daemon.subscriber_limits import MOST_MESSAGES
from support.music import music
from support.processes import LIGHT, Tap, daemon, free_endpoint, genred, refusal
from support.sound import mp3, write


def test_curve_admits_only_listed_keys(programme, tmp_path):
    for name in ("daemon", "friend", "stranger"):
        genred("keygen", tmp_path / name)
    assert stat.S_IMODE((tmp_path / "daemon.key_secret").stat().st_mode) == 0o600
    assert "exists" in refusal("keygen", tmp_path / "daemon", code=2)
    with daemon(programme, "--key", tmp_path / "daemon.key_secret", "--allow", tmp_path / "friend.key") as plain:
        friend, stranger = (
            Subscriber(plain.endpoint, key=tmp_path / f"{name}.key_secret", server_keys=tmp_path / "daemon.key")
            for name in ("friend", "stranger")
        )
        with friend, stranger:
            while friend.receive(20).kind != "prediction":
                pass
            assert stranger.receive(1) is None
            assert not plain.socket.poll(0)


def test_half_a_set_of_keys_is_refused(programme, tmp_path):
    genred("keygen", tmp_path / "a")
    public, secret = tmp_path / "a.key", tmp_path / "a.key_secret"
    assert "--allow" in refusal("run", *LIGHT, programme, "--key", secret, code=2)
    assert "only a public key" in refusal("run", *LIGHT, programme, "--key", public, "--allow", public, code=2)
    assert "--server-key" in refusal("watch", "--key", secret, code=2)
    assert "not a key file" in refusal("watch", "--key", programme, "--server-key", public, code=2)


@pytest.mark.parametrize("topics", [[b"x" * 5000], [b"%d" % n for n in range(MOST_MESSAGES + 9)]], ids=["long", "many"])
def test_a_subscriber_past_a_limit_is_cut_off_alone(topics, programme):
    with daemon(programme) as tap, zmq.Context() as context, context.socket(zmq.SUB) as greedy:
        tap.until(kind="prediction")
        greedy.linger = greedy.sndhwm = 0
        with greedy.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            for topic in topics:
                greedy.subscribe(topic)
            greedy.connect(tap.endpoint)
            assert monitor.poll(10_000)
            recv_monitor_message(monitor)
            greedy.disable_monitor()
        tap.until(kind="prediction", position=3)
    assert [event["seq"] for event in tap.seen(kind="prediction")] == [1, 2, 3, 4, 5, 6]


def test_connections_are_limited(programme):
    with daemon(programme) as tap:
        tap.until(kind="prediction")
        address = "127.0.0.1", int(tap.endpoint.rpartition(":")[2])
        crowd = [socket.create_connection(address, timeout=3) for _ in range(256)]
        while crowd[-1].recv(100):
            pass
        for member in crowd:
            member.close()
        tap.until(kind="prediction")


def test_a_subscriber_that_never_reads_holds_nothing_up(programme):
    dead = Tap(endpoint := free_endpoint())
    with dead.socket:
        result = genred("run", *LIGHT, "--unpaced", "--wait-for-subscriber", "--bind", endpoint, *[programme] * 200)
    assert result.stdout.count(" off") == 200


def test_an_ipc_endpoint_is_not_taken_from_a_daemon_or_a_file(programme, tmp_path):
    assert "in use" in refusal(
        "run", *LIGHT, programme, "--bind", f"ipc://{write(tmp_path / 'notes', b'mine')}", code=1
    )
    with daemon(programme, endpoint=f"ipc://{tmp_path}/events") as tap:
        tap.until(kind="prediction")
        assert "in use" in refusal("run", *LIGHT, programme, "--bind", tap.endpoint, code=1)


def test_output_that_nobody_reads_does_not_stop_live_streams(server):
    audio = mp3(music(seconds=45))
    server.routes["/"] = lambda request: request.live(audio)
    with daemon("--json", *[server.url] * 8, stdout=subprocess.PIPE) as tap:
        for _ in range(8):
            tap.until(kind="prediction", position=44)
        tap.process.terminate()
        assert tap.process.wait(10) == 0
