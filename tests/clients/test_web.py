import json
import re
import subprocess
import time
import urllib.request

import pytest
from playwright.sync_api import expect

from genred.clients.history import store
from genred.clients.web.history_view import HistoryView
from genred.models import load_model
from support.http import get
from support.music import music
from support.processes import GENRED, daemon, eventually, free_endpoint, refusal, running
from support.publishing import Feed
from support.sound import write
from support.web import ARABIC, CUT_OFF, phone, site


@pytest.fixture
def page():
    with phone() as opened:
        yield opened


def history(path, *parts):
    """Of `radio`, from (seconds ago, until seconds ago, state, genre)."""
    now = time.time()
    with store.open_history(path, write=True) as database, database:
        stream = store.stream_id(database, "host", "radio")
        store.add_closed_spans(database, [store.Span(stream, now - a, now - b, *label) for a, b, *label in parts])
    return path


def test_the_page_follows_a_real_daemon_through_a_restart(page, programme, small_model, tmp_path):
    endpoint, song = free_endpoint(), write(tmp_path / "song.wav", music())
    with site(endpoint) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        hall = page.locator(".cards article", has_text="hall")
        with daemon(f"hall={song}", f"other={programme}", endpoint=endpoint, model=small_model):
            expect(hall.locator(".label")).to_have_text("chamber")
            expect(hall.locator(".ribbon [title=chamber]")).to_be_visible()
            page.fill("#filter", "HALL")
            expect(page.locator("article:visible")).to_have_count(1)
            page.fill("#filter", "")
        expect(page.locator("#alarm")).to_contain_text("No daemon answers")
        expect(hall.locator(".label")).to_have_text("no daemon")
        with daemon(f"hall={song}", endpoint=endpoint, model=small_model):
            expect(hall.locator(".label")).to_have_text("chamber")
            expect(page.locator(".cards article")).to_have_count(1)
            expect(page.locator("#alarm")).to_be_hidden()
    expect(page.locator("#alarm")).to_contain_text("genred web is not answering")
    with site(endpoint, port=port):
        expect(page.locator(".cards article")).to_have_count(0)


def test_outside_text_stays_text_and_fits_a_phone(page):
    title = "<img src=x onerror=alert(1)>" * 9
    with Feed(daemon="a", run="1") as one, Feed(daemon="<b>", run="2") as two, site(one.endpoint, two.endpoint) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        for feed in (one, two):
            feed.await_subscriber()
            feed.hear("x" * 64, "<i>genre</i>", title=title, tags={"<u>": 0.5})
        expect(page.locator(".cards .note")).to_have_text([title, title])
        assert page.locator("main img, main u, .label i, .name b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_card_shows_tempo_energy_and_valence_in_music(page):
    with Feed() as feed, site(feed.endpoint) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        feed.await_subscriber()
        feed.hear(tempo=123.6, energy=0.724, valence=0.0)
        expect(descriptors := page.locator(".cards .descriptors")).to_have_text("124 bpm energy 0.72 valence 0.00")
        assert descriptors.evaluate("row => row.scrollWidth <= row.clientWidth")
        (row,) = json.loads(get(port, "/api/state")[1])["streams"]
        assert (row["tempo"], row["energy"], row["valence"]) == (123.6, 0.724, 0)
        feed.hear(genre=None, energy=0.2, valence=0.6)
        expect(descriptors).to_have_text("\N{EN DASH} bpm energy 0.20 valence 0.60")
        expect(page.locator(".cards .label")).to_have_text("music, unsure")
        feed.hear(genre=None, state="speech")
        expect(descriptors).to_be_hidden()


def test_ribbons_reach_into_the_history(page, tmp_path):
    history(tmp_path / "history.db", (5 * 3600, 3600, "music", "polka"))
    with Feed() as feed, site(feed.endpoint, "--history", tmp_path / "history.db") as port:
        page.goto(f"http://127.0.0.1:{port}/")
        feed.await_subscriber()
        feed.hear()
        expect(page.locator(".cards .label")).to_have_text("jazz")
        page.select_option("#range", "6")
        expect(page.locator(".cards .ribbon")).to_have_text("polka")
        expect(page.locator(".cards .reach")).to_have_text(re.compile(r"polka 6\d%"))


def test_state_events_and_guards():
    with Feed() as feed, site(feed.endpoint) as port:
        feed.await_subscriber()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/events?topic=change/", timeout=10) as events:
            feed.hear()
            feed.change(genre="blues")
            line = next(line for line in events if line.startswith(b"data:"))
        assert json.loads(line[5:])["genre"] == "blues"
        assert [(row["stream"], row["genre"]) for row in json.loads(get(port, "/api/state")[1])["streams"]] == [
            ("radio", "blues")
        ]
        assert [get(port, "/", Host=host)[0] for host in ("localhost:1", "rebound.example.org")] == [200, 421]
        assert get(port, "/api/state", data=b"x")[0] == 405
        assert "--listen" in refusal("web", "--listen", port, code=1)
    assert "--insecure" in refusal("web", "--listen", "0.0.0.0:0", code=2)


def test_a_track_is_passed_on_and_leaves_the_card_alone(page):
    with Feed() as feed, site(feed.endpoint) as port:
        feed.await_subscriber()
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/events?topic=track/", timeout=10) as events:
            feed.hear()
            feed.track()
            line = next(line for line in events if line.startswith(b"data:"))
        (row,) = json.loads(get(port, "/api/state")[1])["streams"]
        assert (row["genre"], row["last_track"]["genre"]) == ("jazz", "blues")
        assert row["last_track"] == json.loads(line[5:])
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator(".cards .label")).to_have_text("jazz")


def test_the_demo_has_a_page(page):
    any_genre = re.compile(f"^({'|'.join(map(re.escape, load_model('light').labels))})$")
    with running([*GENRED, "demo", "--web"], stdout=subprocess.PIPE, text=True) as demo:
        page.goto(next(line for line in demo.stdout if line.startswith("Open")).split()[1])
        expect(page.locator(".cards .label")).to_have_text(any_genre)
        demo.terminate()
        assert demo.wait(10) == 0


def test_the_genre_filter_is_exact_and_kept_in_the_address(page, tmp_path):
    with Feed() as feed, site(feed.endpoint, "--history", history(tmp_path / "history.db")) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        feed.await_subscriber()
        for stream, genre in {"jazzfm": "metal", "cafe": "jazz", "club": "acid jazz", "hall": "jazz"}.items():
            feed.hear(stream, genre)
        page.select_option("#genre", "jazz")
        expect(names := page.locator(".cards .name:visible")).to_have_text(["cafe", "hall"])
        page.select_option("#range", "24")
        page.fill("#filter", "ca")
        expect(page).to_have_url(f"http://127.0.0.1:{port}/?genre=jazz&range=24&filter=ca")
        page.reload()
        expect(names).to_have_text(["cafe"])
        expect(page.locator("#range")).to_have_value("24")
        assert page.evaluate(CUT_OFF) == []
        page.goto(f"http://127.0.0.1:{port}/?genre=polka&range=x&show=y")
        expect(page.locator("#empty")).to_have_text("No stream matches.")
        expect(page.locator("#genre")).to_have_value("polka")


def test_the_last_minutes_come_from_the_history_after_a_restart(page, tmp_path):
    path = history(tmp_path / "history.db", (400, 200, "music", "polka"), (200, 5, "speech", ""))
    with Feed() as feed, site(feed.endpoint, "--history", path) as port:
        feed.await_subscriber()
        feed.hear()
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#live .ribbon")).to_have_attribute("aria-label", "Most recently: polka, speech, jazz")


def test_a_short_outage_shows_in_the_days_ribbon(page, tmp_path):
    parts = (80_000, 43_205, "music", "jazz"), (43_205, 43_200, "outage", ""), (43_200, 0, "music", "jazz")
    with site(free_endpoint(), "--history", history(tmp_path / "history.db", *parts)) as port:
        page.goto(f"http://127.0.0.1:{port}/?range=24")
        expect(mark := page.locator("#recorded mark")).to_be_visible()
        box, ribbon = mark.bounding_box(), page.locator("#recorded .ribbon").bounding_box()
        assert box["width"] >= 2
        assert (box["x"] - ribbon["x"]) / ribbon["width"] == pytest.approx(0.5, abs=0.01)
        expect(page.locator("#recorded .reach")).to_contain_text("outage <1%")


def test_a_history_that_fails_to_load_says_so_and_recovers(page, tmp_path):
    path = history(tmp_path / "history.db", (5 * 3600, 0, "music", "polka"))
    with site(free_endpoint(), "--history", path) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#recorded .name")).to_have_text("radio")
        moved = path.rename(tmp_path / "moved.db")
        page.select_option("#range", "6")
        expect(page.locator("#recorded .reach")).to_have_text("history failed to load")
        expect(page.locator("#alarm")).to_contain_text("the history cannot be read")
        moved.rename(path)
        expect(page.locator("#recorded .reach")).to_contain_text("polka")
        expect(page.locator("#alarm")).not_to_contain_text("history")


def test_a_genre_that_is_named_like_a_state_loses_no_time_in_the_overview(tmp_path):
    parts = (3 * 3600, 2 * 3600, "music", "speech"), (2 * 3600, 3600, "speech", ""), (3600, 0, "music", "jazz")
    (stream,) = HistoryView(history(tmp_path / "history.db", *parts)).overview(6)["streams"]
    shares = dict(stream["shares"])
    assert shares["speech"] == pytest.approx(2 * shares["jazz"], abs=0.001)


def test_a_slow_reply_does_not_land_under_another_range(page, tmp_path):
    path = history(tmp_path / "history.db", (6 * 86_400, 86_400, "music", "polka"), (6 * 3600, 0, "music", "jazz"))
    held = []
    page.route("**/api/history?hours=168", lambda route: held.append(route))
    with site(free_endpoint(), "--history", path) as port:
        page.goto(f"http://127.0.0.1:{port}/?range=6")
        expect(reach := page.locator("#recorded .reach")).to_contain_text("jazz")
        page.select_option("#range", "168")
        expect(reach).to_have_text("loading…")
        page.select_option("#range", "6")
        expect(reach).to_contain_text("jazz")
        held[0].fulfill(body=get(port, "/api/history?hours=168")[1])
        for _ in range(2):  # each answer redraws the page
            page.wait_for_event("response")
        assert "polka" not in reach.text_content()


def test_a_renamed_daemon_leaves_no_cards_behind(page):
    with site(endpoint := free_endpoint()) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        for name, genre in (("old", "jazz"), ("new", "rock")):
            with Feed(endpoint, daemon=name, run=name) as feed:
                feed.await_subscriber()
                feed.hear(genre=genre)
                feed.heartbeat("radio")
                expect(page.locator(".cards .label")).to_have_text([genre])


def test_no_card_is_live_once_the_server_has_gone(page):
    with Feed() as feed:
        with site(feed.endpoint) as port:
            page.goto(f"http://127.0.0.1:{port}/")
            feed.await_subscriber()
            feed.hear()
            expect(page.locator("#count")).to_have_text("1 of 1 live")
        expect(page.locator(".cards .health")).to_have_text("▲ out of date")
        assert not re.search("live|jazz", page.inner_text("#count") + page.inner_text(".cards .label"))


def test_many_tabs_all_follow(page):
    with Feed() as feed, site(feed.endpoint) as port:
        feed.await_subscriber()
        tabs = [page, *(page.context.new_page() for _ in range(7))]
        for tab in tabs:
            tab.goto(f"http://127.0.0.1:{port}/")
        feed.hear()
        for tab in tabs:
            expect(tab.locator(".cards [title=jazz]")).to_have_count(1)


def test_a_page_is_sent_only_what_it_lacks():
    def since(version):
        return json.loads(get(port, f"/api/cards?since={version}")[1])

    with Feed() as feed, site(feed.endpoint) as port:
        feed.await_subscriber()
        feed.hear("a"), feed.hear("b")
        eventually(lambda: len(since("")["cards"]) == 2)
        version = since("")["version"]
        feed.hear("b")
        eventually(lambda: since(version)["cards"])
        assert [(card["stream"], "ribbon" in card) for card in since(version)["cards"]] == [("b", False)]
        feed.status("b", "removed")
        eventually(lambda: since(version)["whole"])
        assert [card["stream"] for card in since(version)["cards"]] == ["a"]


def test_a_long_right_to_left_title_keeps_its_start(page):
    first_letter_shows = """note => {
        const letter = new Range(), box = note.getBoundingClientRect();
        letter.setStart(note.firstChild, 0), letter.setEnd(note.firstChild, 1);
        const {left, right} = letter.getBoundingClientRect();
        return note.scrollWidth > note.clientWidth && left >= box.left && right <= box.right + 1;
    }"""
    with Feed() as feed, site(feed.endpoint) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        feed.await_subscriber()
        feed.hear(title=ARABIC)
        expect(note := page.locator(".cards .note")).to_have_text(ARABIC)
        assert note.evaluate(first_letter_shows)


def test_the_log_names_every_daemon_that_does_not_answer(capfd):
    endpoints, log = [free_endpoint() for _ in range(5)], []
    with site(*endpoints):
        eventually(lambda: log.append(capfd.readouterr().err) or all(f"at {e};" in "".join(log) for e in endpoints))
