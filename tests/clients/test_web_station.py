"""A station's own view, in a browser of a phone's width."""

import json
import re

import pytest
from playwright.sync_api import expect

from genred.clients.history import plays, store
from support.firefox import firefox
from support.history import played
from support.http import get
from support.processes import eventually, free_endpoint
from support.publishing import Feed
from support.pulse import Room
from support.web import ARABIC, CUT_OFF, MARKUP, MORNING, MORNING_VIEW, morning, phone, site


@pytest.fixture
def page():
    with phone() as opened:
        yield opened


@pytest.fixture
def port(tmp_path):
    with site(free_endpoint(), *morning(tmp_path)) as port:
        yield port


def test_a_card_opens_by_click_tap_or_keyboard_and_needs_no_history(page):
    def by_keyboard():
        page.focus("#show")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")

    with Feed(daemon="a&b=/#") as feed, site(feed.endpoint) as port:
        page.goto(overview := f"http://127.0.0.1:{port}/?show=")
        feed.await_subscriber()
        feed.hear()
        for open_it in (lambda: page.click(".cards .ribbon"), lambda: page.tap(".cards .label"), by_keyboard):
            open_it()
            expect(page).to_have_url(f"{overview}&daemon=a%26b%3D%2F%23&stream=radio")
            expect(page).to_have_title("radio · genred")
            page.go_back()
            expect(page.locator(".cards .name")).to_be_focused()
        page.go_forward()
        page.reload()
        expect(page.locator("#now .name")).to_have_text("radio · a&b=/#")
        expect(page.locator("#legend")).to_contain_text("jazz")
        expect(page.locator("#extent")).to_contain_text("--history")
        page.click("#back")
        expect(page).to_have_url(overview)


def test_a_recorded_station_has_its_timeline_shares_outages_and_plays(page, port):
    page.goto(f"http://127.0.0.1:{port}/")
    expect(page.locator("#recorded .note")).to_have_text("Last recorded 1 Mar 2024, 07:20")
    page.click("#recorded article")
    expect(page.locator("#day")).to_have_value("2024-03-01")
    page.fill("#day", "2024-03-02")
    expect(page.locator("#legend")).to_have_text("not observed 100% 24 h")
    page.click("#earlier")
    expect(page.locator("#extent")).to_contain_text("1 Mar 2024, 07:00 to 24:00")
    assert "day=2024-03-01" in page.url
    shares = ["rock 1% 6 min", "jazz <1% 5 min", "pop <1% 4 min", "not observed 98% 16 h 40 min", "speech <1% 4 min"]
    expect(page.locator("#legend li")).to_have_text([*shares, "outage ▼ <1% 1 min"])
    expect(page.locator("#outages td")).to_have_text(["07:09:00", "1 min", "HTTP 503"])
    expect(page.locator("#plays .title")).to_have_text([MARKUP, ARABIC, "Björk - Jóga"])
    cells = ["07:00", "Björk - Jóga", "jazz 50%", "5:00", "118 bpm", "0.78", "▶ Hear"]
    expect(page.locator("#plays tbody tr:last-child td:visible")).to_have_text(cells)
    assert page.locator("img").count() == 0

    ribbon, noon = page.locator("#chart .ribbon").bounding_box(), page.locator("#axis div", has_text="12:00")
    assert (noon.bounding_box()["x"] - ribbon["x"]) / ribbon["width"] == pytest.approx(5 / 17, abs=0.005)
    expect(page.locator("#chart mark")).to_have_attribute("title", "outage at 07:09")
    for width in (1280, 800, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []
    page.click("#earlier")
    expect(page.locator("#extent")).to_contain_text("Nothing was recorded in this period")
    expect(page.locator("#chart")).to_be_hidden()


def test_titles_are_searched_through_all_time_as_plain_words(page, port):
    page.goto(f"http://127.0.0.1:{port}/?daemon=host&stream=radio")
    for sought in ("%", "' OR 1 --"):
        with page.expect_response("**/api/plays*search=*"):
            page.fill("#search", sought)
        expect(page.locator("#plays .remark")).to_have_text("No past title matches.")
    page.fill("#search", "joga BJORK")
    expect(page.locator("#plays .time")).to_have_text(["1 Mar 2024 07:00"])
    page.reload()
    expect(page.locator("#plays .title")).to_have_text(["Björk - Jóga"])


def test_a_busy_day_is_paged_and_its_timeline_summed_up(page, port, tmp_path):
    day = MORNING + store.DAY
    with store.open_history(tmp_path / "history.db", write=True) as database, database:
        for start in range(int(day), int(day) + 400 * 60, 60):
            songs = [store.Span(1, start, start + 55, "music", "soul"), store.Span(1, start + 55, start + 60, "speech")]
            store.add_closed_spans(database, songs)
            plays.rewrite(database, [], [plays.Play(1, start, start + 55, 1, "soul", 0.5, "", "talk", "light")])
    answer = json.loads(get(port, f"/api/station?daemon=host&stream=radio&from={day}&to={day + 24_000}")[1])
    assert (answer["ribbon"], answer["seconds"]) == ([[day, "soul"]], [["soul", 22_000], ["speech", 2000]])
    page.goto(f"http://127.0.0.1:{port}/?daemon=host&stream=radio&day=2024-03-02")
    for rows in (50, 250):
        expect(page.locator("#plays tbody tr")).to_have_count(rows)
        page.click("#more")
    expect(page.locator("#plays tbody tr")).to_have_count(400)
    expect(page.locator("#more")).to_be_hidden()


def test_an_outage_that_began_before_the_period_is_whole(port):
    reply = get(port, f"/api/station?daemon=host&stream=radio&from={MORNING + 570}&to={MORNING + 580}")[1]
    assert json.loads(reply)["outages"] == [{"start": MORNING + 540, "end": MORNING + 600, "cause": "HTTP 503"}]
    for bounds in ("from=nan&to=1", "from=5&to=1", "from=0&to=1e9", "to=1"):
        assert get(port, f"/api/station?daemon=host&stream=radio&{bounds}")[0] == 400


def test_a_station_that_is_not_recorded_differs_from_a_history_that_fails(page, port, tmp_path):
    page.goto(f"http://127.0.0.1:{port}/?daemon=host&stream=other&day=2024-02-31&period=x")
    expect(page.locator("#extent")).to_have_text("The history has nothing of this station.")
    (tmp_path / "history.db").unlink()
    page.goto(f"http://127.0.0.1:{port}/{MORNING_VIEW}")
    expect(page.locator("#extent")).to_contain_text("failed to load")
    expect(page.locator("#plays .remark")).to_contain_text("failed to load")


def test_a_play_is_heard_and_corrected_twice(page, port, tmp_path):
    def excerpts():
        return [str(path.parent.relative_to(tmp_path / "keep")) for path in tmp_path.rglob("*.mp3")]

    page.goto(f"http://127.0.0.1:{port}/{MORNING_VIEW}")
    page.tap("text=▶ Hear")
    expect(page.locator("audio")).to_have_js_property("readyState", 4)
    assert page.locator("audio").evaluate("audio => [Math.round(audio.duration), audio.paused]") == [20, False]
    expect(page.locator("#choices button")).to_have_text(["jazz", "pop", "rock", "soul"])
    assert page.evaluate(CUT_OFF) == []
    page.tap("#choices >> text=soul")
    page.tap("#save")
    expect(page.locator("#outcome")).to_have_text("Saved as soul, and the excerpt is filed for training.")
    assert excerpts() == ["corrected/soul"]
    for name, outcome in (("../x", "Not saved: a genre's name cannot have '/'"), ("Trip Hop", "Saved as trip hop")):
        page.fill("#correction", name)
        page.press("#correction", "Enter")
        expect(page.locator("#outcome")).to_contain_text(outcome)
    assert excerpts() == ["corrected/trip hop"]
    expect(page.locator("#verdict")).to_contain_text("Corrected to trip hop; the model said jazz")
    page.keyboard.press("Escape")
    expect(page.locator("audio")).to_have_js_property("paused", True)
    expect(page.locator("#plays .genre").last).to_have_text("trip hop corrected")
    expect(page.locator("#plays td button").last).to_be_focused()
    expect(page.locator("#legend")).to_contain_text("trip hop <1% 5 min")
    expect(page.locator("#legend")).not_to_contain_text("jazz")

    page.locator("#plays td button").first.click()
    expect(page.locator("#no-excerpt")).to_have_text("This play has no excerpt.")
    assert page.evaluate(CUT_OFF) == []
    page.click("#choices >> text=trip hop")
    page.click("#save")
    expect(page.locator("#outcome")).to_have_text("Saved as trip hop in the history.")
    assert [play.genre for play in played(tmp_path / "history.db")] == ["trip hop", "rock", "trip hop"]


def test_a_page_in_a_frame_offers_no_correction(page, port):
    page.goto(f"http://127.0.0.1:{port}/api/state")
    page.set_content(f'<iframe src="http://127.0.0.1:{port}/{MORNING_VIEW}" height="700"></iframe>')
    frame = page.frame_locator("iframe")
    frame.locator("#plays td button").click()
    expect(frame.locator("#outcome")).to_have_text(re.compile("inside a frame"))
    expect(frame.locator("form")).to_be_hidden()


@pytest.fixture
def tab():
    with Room() as room:
        room.start()
        with firefox(room.env) as opened:
            yield opened


def test_firefox_shows_plays_and_corrects(tab, tmp_path):
    with Feed() as feed, site(feed.endpoint, *morning(tmp_path)) as port:
        feed.await_subscriber()
        feed.hear()
        tab.open(f"http://127.0.0.1:{port}/?day=2024-03-01", width=360)
        eventually(lambda: tab.texts("#live .name") == ["radio"])
        assert tab.evaluate(CUT_OFF) == []
        tab.click("#live article")
        tab.click("#search")
        tab.type("bjork")
        eventually(lambda: tab.texts("#plays .title") == ["Björk - Jóga"])
        assert tab.evaluate(CUT_OFF) == []
        tab.click("#plays td button")
        eventually(lambda: tab.evaluate("document.querySelector('audio').currentTime") > 0.5)
        assert tab.evaluate("Math.round(document.querySelector('audio').duration)") == 20
        assert tab.texts("#no-excerpt") == [""]
        tab.click("#correction")
        tab.type("polka")
        tab.click("#save")
        eventually(lambda: tab.texts("#plays .genre") == ["polka corrected"])
        assert tab.evaluate(CUT_OFF) == []
    assert [path.parent.name for path in tmp_path.rglob("*.mp3")] == ["polka"]


def test_firefox_with_no_sound_output_says_so(port):
    with Room() as dead_room, firefox(dead_room.env | {"ALSA_CONFIG_PATH": "/dev/null"}) as tab:
        tab.open(f"http://127.0.0.1:{port}/?daemon=host&stream=radio&search=bjork", width=360)
        tab.click("#plays td button")
        eventually(lambda: "sound output" in tab.texts("#no-excerpt")[0])


def test_a_late_message_moves_no_button(page, port):
    requests = []
    page.route("**/api/excerpt?*", lambda route: requests.append(route))
    page.goto(f"http://127.0.0.1:{port}/?daemon=host&stream=radio&search=bjork")
    page.click("#plays td button")
    eventually(lambda: page.is_visible("#save") and requests)
    before = page.locator("#save").bounding_box()
    requests[0].fulfill(status=404)
    expect(page.locator("#no-excerpt")).to_contain_text("dropped for the size limit")
    assert page.locator("#save").bounding_box() == before


def test_an_outage_too_brief_to_list_is_not_denied(page, port, tmp_path):
    day = MORNING + store.DAY
    with store.open_history(tmp_path / "history.db", write=True) as database, database:
        store.add_closed_spans(database, [store.Span(1, day, day + 0.7, "outage")])
    page.goto(f"http://127.0.0.1:{port}/?daemon=host&stream=radio&day=2024-03-02")
    expect(page.locator("#legend")).to_contain_text("outage")
    expect(page.locator("#outages .remark")).to_have_text("None lasted a second or more.")
    page.click("#later")
    expect(page.locator("#outages .remark")).to_have_text("None was observed in this period.")
