"""The manual's examples run, its links hold, and the protocol page agrees with the bytes."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import click
import pytest

from genred.cli.main import genred
from genred.daemon.config import read_config
from genred.protocol import from_map, to_map
from support.models import without_musicnn
from support.needs import ROOT, program
from support.processes import GENRED, accepts, daemon, eventually, free_port, running
from support.publishing import Feed
from support.sound import write
from support.webhook import Hook

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    return [code for page in PAGES for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def test_the_protocol_page_lists_exactly_the_fields_that_are_sent(programme):
    sections = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)+)", (ROOT / "docs/protocol.md").read_text(), re.MULTILINE))
    fields = {name: set(re.findall(r"^\| `(\w+)`", text, re.MULTILINE)) for name, text in sections.items()}
    common = fields["Every event"] | fields["Every event but a heartbeat"]
    with daemon(programme) as tap:
        assert set(tap.ever(kind="heartbeat")) == fields["Every event"] | fields["heartbeat"]
        assert set(tap.ever(kind="status")) == common | fields["status"]
        assert set(tap.ever(kind="prediction")) == common | fields["prediction"]
        assert set(tap.ever(kind="change")) == common | fields["prediction"] | fields["change"]


@pytest.mark.parametrize("code", examples("python"), ids=range(len(examples("python"))))
def test_python_examples_run(code, programme, tmp_path):
    with daemon(programme) as tap:
        command = [sys.executable, "-P", "-c", code.replace("tcp://127.0.0.1:5577", tap.endpoint)]
        with running(command, env=os.environ | without_musicnn(tmp_path), stdout=subprocess.PIPE, text=True) as example:
            assert re.search("music|noise|silence", example.stdout.readline())


def anchors(page):
    """As GitHub derives them from the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in table] == []


def test_the_event_in_the_readme_has_exactly_the_fields_of_its_kind():
    (event,) = (shown for shown in map(json.loads, examples("json")) if "kind" in shown)
    assert to_map(from_map(event)) == event


def test_the_commands_in_examples_and_their_options_exist():
    script = re.sub(r"'[^']*'", "QUOTED", "".join(examples("sh")))
    lines = re.findall(r"^(?:\w+=\S+ )?genred (.*)", script, re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        command, words = genred, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z][\w-]*", word)} <= known, line


@pytest.mark.parametrize("code", examples("toml"), ids=range(len(examples("toml"))))
def test_configuration_examples_are_valid(code, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBERS_URL", "https://radio.example.org/members.m3u8")
    write(tmp_path / "members.password", b"secret")
    settings, _ = read_config(write(tmp_path / "genred.toml", code.encode()), {})
    assert settings["streams"]


def test_the_node_example_runs(programme, tmp_path):
    subprocess.run(
        [program("npm"), "install", "--silent", "--prefix", tmp_path, "zeromq", "@msgpack/msgpack"], check=True
    )
    with daemon(programme) as tap:
        (code,) = examples("js")
        script = write(tmp_path / "example.mjs", code.replace("tcp://127.0.0.1:5577", tap.endpoint).encode())
        with running([program("node"), script], stdout=subprocess.PIPE, text=True) as example:
            assert example.stdout.readline().startswith("programme music")


@contextmanager
def recipe(name, folder, *replacements):
    """Runs a shell recipe with `scene`, `alert` and `player` that log their calls. Gives a wait for a logged line."""
    (code,) = (code for code in examples("sh") if code.startswith(f"# {name}\n"))
    for old, new in replacements:
        code = code.replace(old, new)
    for script in ("scene", "alert", "player"):
        write(folder / script, f'#!/bin/sh\necho {script} "$@" >> {folder}/log\n'.encode()).chmod(0o755)
    (folder / "log").touch()
    env = os.environ | {
        "PATH": f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LISTEN": "0.2",
        "PLAY": "0.2",
    }
    with running(["sh", "-c", code], env=env, start_new_session=True) as shell:
        try:
            yield lambda line: eventually(
                lambda: line in (lines := (folder / "log").read_text().splitlines()) and lines
            )
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def test_the_scene_recipe(tmp_path):
    with Feed() as feed, recipe("scene", tmp_path, ("--dwell 20", f"--dwell 0.2 {feed.endpoint}")) as logged:
        feed.await_subscriber()
        feed.change("kitchen", "classical")
        feed.change("lounge", "jazz")
        assert logged("scene jazz") == ["scene jazz"]


def test_the_party_recipe(tmp_path):
    with Feed() as feed, recipe("party", tmp_path, ("--dwell 10", f"--dwell 0.2 {feed.endpoint}")) as logged:
        feed.await_subscriber()
        feed.hear("lounge", tempo=124.2, energy=0.8)
        logged("scene party 124")
        feed.hear("lounge", tempo=124.2, energy=0.4)
        assert logged("scene calm") == ["scene party 124", "scene calm"]


def test_the_dead_air_recipe(tmp_path):
    with Feed() as feed, recipe("dead air", tmp_path, ("--dwell 30", f"--dwell 0.2 {feed.endpoint}")) as logged:
        feed.await_subscriber()
        feed.change()
        feed.status(health="stalled")
        assert logged("alert radio: stalled") == ["alert radio: stalled"]


def test_the_webhook_recipe(tmp_path):
    with Feed() as feed, Hook() as hook:
        saved = write(tmp_path / "webhook", f"{hook.url}\n".encode())
        with recipe("webhook", tmp_path, ("cat webhook", f"cat {saved}"), ("--after 30", f"--after 0 {feed.endpoint}")):
            feed.await_subscriber()
            feed.status(health="stalled")
            assert hook.wait_for(1)[0]["text"].startswith("Alert: `radio` on `host` has sent no audio")


def test_the_playlist_recipe(tmp_path):
    program("curl")
    port = free_port()
    with Feed() as feed, running([*GENRED, "web", feed.endpoint, "--listen", port]):
        feed.await_subscriber()
        feed.change("lounge", "jazz")
        eventually(lambda: accepts(port))
        with recipe("playlist", tmp_path, ("8577", str(port))) as logged:
            assert logged("player play jazz")[0] == "player stop"
