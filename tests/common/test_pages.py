"""The reports in a browser: on a phone, on a wide screen and on paper."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from genred.clients.colours import Palette
from genred.common.pages import Table, write_page
from genred.models import Summary, load_model
from genred.training.data.clip import Clip
from genred.training.evaluation.evaluate import Evaluation, Outcome
from genred.training.evaluation.plans import Plan
from genred.training.evaluation.report import write_report
from genred.training.evaluation.results import results_of
from genred.training.recipe import load_recipe
from support.browser import chromium
from support.needs import program
from support.processes import genred
from support.reports import A4_WIDTH, HEBREW, LONG, history, opened, printed, programme, unreadable

START = 1_767_225_600
GENRES = {
    "bundled": list(load_model("light").labels),
    "forty": [f"{LONG} {n}" if n % 4 == 0 else f"own{n}" for n in range(39)] + [HEBREW],
}
_LABELLED_CELLS = """cells => cells.filter(cell => cell.offsetWidth)
    .map(cell => [getComputedStyle(cell, "::before").content, cell.textContent])"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def assert_reads_whole(browser, path):
    for width, media in ((360, "screen"), (820, "screen"), (1280, "screen"), (A4_WIDTH, "print")):
        with opened(browser, path, width, media) as page:
            assert (width, unreadable(page)) == (width, [])


def stations(tmp_path, genres):
    names = ["radio", LONG, HEBREW]
    parts = {name: programme(START, 30, genres, [LONG, HEBREW, "A - B"], seed) for seed, name in enumerate(names)}
    return history(tmp_path / "history.db", parts)


@pytest.mark.parametrize(("genres", "by"), [("bundled", "hour"), ("forty", "daypart")])
def test_the_airtime_report_reads_whole(genres, by, browser, tmp_path):
    genred("report", "--db", stations(tmp_path, GENRES[genres]), "--by", by, "--html", tmp_path / "report.html")
    assert_reads_whole(browser, tmp_path / "report.html")


def test_the_list_of_plays_reads_whole(browser, tmp_path):
    path, call = tmp_path / "plays.html", ["--plays", "--tz", "UTC", "--to", "2026-01-01T02:00"]
    genred("report", "--db", stations(tmp_path, GENRES["forty"]), *call, "--html", path)
    assert_reads_whole(browser, path)
    with opened(browser, path, 360) as page:
        assert page.locator("tbody tr").first.locator("td").evaluate_all(_LABELLED_CELLS)[-3:] == [
            ['"bpm"', "120"],
            ['"energy"', "0.50"],
            ['"valence"', "0.25"],
        ]
        assert all("valence" in text for text in printed(page, tmp_path / "plays.pdf") if "0.25" in text)


def test_a_phone_and_paper_keep_each_share_the_legend_and_the_last_column(browser, tmp_path):
    parts = [(START + 100 * n, 100, genre, "") for n, genre in enumerate(GENRES["bundled"]) if genre != "hiphop"]
    parts += [(START + 2000, 351, "hiphop", ""), (START + 3000, 60, "outage", "")]
    genred("report", "--db", history(tmp_path / "history.db", {"radio": parts}), "--html", tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html", 360) as page:
        assert page.locator(".bars li").first.inner_text().split() == ["hiphop", "18.0%"]
        text = "".join(printed(page, tmp_path / "report.pdf"))
    assert re.search(r"From the bottom: +ambient +blues", text)
    assert re.search(r"radio +total .* 2\.0 +34\.3\n", text)
    subprocess.run([program("pdftoppm"), "-singlefile", "-png", tmp_path / "report.pdf", tmp_path / "page"], check=True)
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB")).astype(int)
    # The chart draws only the day's first hour, so this colour further right is a background that was printed.
    is_hiphop = np.abs(pixels - list(bytes.fromhex(Palette().colours(["hiphop"])["hiphop"][1:]))).max(axis=-1) < 3
    assert is_hiphop[:, pixels.shape[1] // 6 :].sum() > 100


@pytest.mark.parametrize("genres", GENRES)
def test_the_evaluation_report_reads_whole_with_whole_names(genres, browser, tmp_path):
    names, evaluations = GENRES[genres], []
    for shift, name in enumerate((f"_{LONG}", HEBREW)):
        outcomes = []
        for n in range(3 * len(names)):
            genre, top = names[n // 3], names[(n // 3 + (n % 3 <= shift)) % len(names)]
            summary = Summary("music", 30, top, 0.9, {genre: 0.1} | {top: 0.9})
            outcomes.append(Outcome(Clip(Path(f"/{LONG}/{n}.mp3"), genre), summary, {1: 0.5, 30: 0.7}))
        evaluations.append(Evaluation(name, "", outcomes, settings=load_recipe("plsa").model_dump(mode="json")))
    write_report(path := tmp_path / "report.html", results_of(evaluations, [Path(LONG)], Plan(), None))
    assert_reads_whole(browser, path)
    with opened(browser, path, 1280) as page:
        assert page.locator(".lead").inner_text().startswith(f"_{LONG} (66.7%) wins")
        assert set(page.locator(".upright th span").all_text_contents()) == set(names)
        assert page.locator(".legend bdi").all_text_contents() == [f"_{LONG}", HEBREW]
        assert page.locator("b").all_text_contents() == ["●", "■"]
        assert "words=2000" in "".join(printed(page, tmp_path / "report.pdf"))


def test_a_heading_stays_text_in_a_card(browser, tmp_path):
    heading = "a'b\\; color: red; </style><i>&amp;"
    write_page(tmp_path / "page.html", "", [Table("", ["", "", heading], [["1", "2", "3"]]).as_html()])
    with opened(browser, tmp_path / "page.html", 360) as page:
        assert page.locator("td").evaluate_all(_LABELLED_CELLS)[2] == ['"' + heading.replace("\\", "\\\\") + '"', "3"]
        assert page.locator("i").count() == 0
