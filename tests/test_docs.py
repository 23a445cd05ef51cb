"""The manual's examples run, and the protocol page agrees with the bytes."""

import re
import subprocess
import sys

import pytest

from support.needs import ROOT
from support.processes import daemon, running

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
def test_python_examples_run(code, programme):
    with daemon(programme) as tap:
        command = [sys.executable, "-P", "-c", code.replace("tcp://127.0.0.1:5577", tap.endpoint)]
        with running(command, stdout=subprocess.PIPE, text=True) as example:
            assert re.search("music|noise|silence", example.stdout.readline())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
