"""`genred alert` with real daemons and webhooks."""

import os
import subprocess
import time
from contextlib import closing, contextmanager

import numpy as np
import psutil
import pytest
from urllib3.util import parse_url

from genred.clients import webhook
from genred.clients.webhook import Webhook
from genred.common.units import RATE
from support.music import music
from support.processes import GENRED, daemon, eventually, free_endpoint, free_port, refusal, running
from support.publishing import Feed
from support.sound import encode, write
from support.tls import server_tls
from support.webhook import SECRET, Hook


@contextmanager
def alerting(*arguments, **variables):
    """The process. Its `log` is there once it has been stopped."""
    command = [*GENRED, "alert", *arguments]
    with running(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()
        process.log = process.communicate()[1]
        assert process.returncode == 0
        assert SECRET not in process.log


def test_dead_air_across_a_restart_is_told_once_and_the_url_stays_out_of_ps(tmp_path):
    dead = write(tmp_path / "dead.wav", encode(np.zeros(120 * RATE)))
    well = write(tmp_path / "well.wav", encode(music(seconds=120)))
    endpoint, started = free_endpoint(), time.time()
    with Hook(503) as hook, alerting(endpoint, "--webhook", hook.url, "--after", 2) as process:

        def of_the_stream():
            return [message for message in hook.taken if message["stream"]]

        with daemon("--name", "studio", f"radio={dead}", endpoint=endpoint) as tap:
            eventually(of_the_stream, 60)
            tap.process.terminate()
            tap.process.wait()
        assert SECRET not in " ".join(psutil.Process(process.pid).cmdline())
        with daemon("--name", "studio", f"radio={well}", endpoint=endpoint):
            eventually(lambda: len(of_the_stream()) == 2, 60)
    firing, resolved = of_the_stream()
    same = {"daemon": "studio", "stream": "radio", "fault": "silence", "id": firing["id"], "since": firing["since"]}
    assert firing.items() >= (same | {"status": "firing"}).items()
    assert resolved.items() >= (same | {"status": "resolved", "ending": "recovered"}).items()
    assert started < firing["since"] < firing["since"] + 2 <= firing["since"] + resolved["seconds"] < time.time()
    assert resolved["text"].startswith("Resolved: `radio` on `studio` is back after ")
    assert "cannot post to 127.0.0.1: it answered 503; still trying" in process.log


def test_a_daemon_that_is_never_heard_is_lost_and_the_url_may_be_a_credential(tmp_path):
    endpoint = free_endpoint()
    with Hook() as hook:
        write(tmp_path / "webhook", f"{hook.url}\r\n".encode("utf-8-sig"))
        with alerting(endpoint, "--after", 1, CREDENTIALS_DIRECTORY=str(tmp_path)):
            hook.wait_for(1)
            with Feed(endpoint) as feed:
                feed.await_subscriber()
                eventually(lambda: feed.heartbeat() and len(hook.taken) == 2)
    assert [(each["status"], each["fault"], each["daemon"], each["stream"]) for each in hook.taken] == [
        (status, "lost_daemon", endpoint, None) for status in ("firing", "resolved")
    ]


def test_below_sets_the_level_and_the_url_may_be_a_variable():
    with Hook() as hook, Feed() as feed, alerting(feed.endpoint, "--after", 0, "--below", -30, GENRED_WEBHOOK=hook.url):
        feed.await_subscriber()
        for _ in range(4):
            feed.hear("loud", level_db=-29.0)
            feed.hear("soft", level_db=-31.0)
        hook.wait_for(1)
    assert [(each["stream"], each["fault"], each["detail"]) for each in hook.taken] == [
        ("soft", "quiet", "under -30 dBFS")
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give --webhook URL"),
        (["--webhook", f"127.0.0.1/{SECRET}"], "not a URL"),
        ([f"--webhook=http://127.0.0.1:{SECRET}/"], "not a URL"),
        ([f"http://127.0.0.1/{SECRET}"], "goes after --webhook"),
        (["--webhook", f"http://127.0.0.1/{SECRET}", "--below", "50"], "--below must be between -120 and 0"),
        (["--webhook", f"http://127.0.0.1/{SECRET}", "--after", "nan"], "--after must be between"),
        (["--webhook", f"http://127.0.0.1/{SECRET}", "--ca-file", "missing"], "cannot read certificates"),
    ],
)
def test_a_wrong_call_is_one_line_without_the_url(arguments, words):
    line = refusal("alert", free_endpoint(), *arguments, code=2)
    assert (words in line, SECRET in line) == (True, False)


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(webhook, "_FIRST_DELAY", 0.01)


@pytest.mark.usefixtures("hasty")
def test_messages_are_retried_in_order_and_a_refused_one_holds_up_no_other(caplog):
    with Hook(500, 302, 429, 200, 400, 400, 400) as hook:
        with closing(Webhook(parse_url(hook.url.replace("//", "//me:p%40ss@")))) as sender:
            for number in range(4):
                sender.post({"number": number})
            assert hook.wait_for(3) == [{"number": 0}, {"number": 2}, {"number": 3}]
        assert {(path, headers["Authorization"]) for path, headers in hook.requests} == {
            (f"/hooks/{SECRET}", "Basic bWU6cEBzcw==")
        }
    assert "gave up an alert to 127.0.0.1: it answered 400" in caplog.messages


@pytest.mark.usefixtures("hasty")
def test_a_webhook_that_is_down_gets_the_latest_messages_later(caplog, monkeypatch):
    monkeypatch.setattr(webhook, "MOST_WAITING", 3)
    port = free_port()
    with closing(Webhook(parse_url(f"http://127.0.0.1:{port}/{SECRET}"))) as sender:
        sender.post({"number": 0})
        eventually(lambda: "cannot post to 127.0.0.1: connection refused; still trying" in caplog.messages)
        for number in range(1, 10):
            sender.post({"number": number})
        with Hook(port=port) as hook:
            assert [message["number"] for message in hook.wait_for(4)] == [0, 7, 8, 9]
    assert "alerts that were dropped while they waited for 127.0.0.1: 6" in caplog.messages


def test_certificates_are_verified(tmp_path):
    context, ca_file = server_tls(tmp_path)
    with Hook(tls=context) as hook:
        with Feed() as feed, alerting(feed.endpoint, "--after", 0, GENRED_WEBHOOK=hook.url) as process:
            feed.await_subscriber()
            feed.status(health="stalled")
            assert any("its certificate is not trusted" in line for line in process.stderr)
        assert "alerts that never reached 127.0.0.1: 1" in process.log
        with closing(Webhook(parse_url(hook.url), ca_file=ca_file)) as sender:
            sender.post({"text": "trusted"})
            assert hook.wait_for(1) == [{"text": "trusted"}]
