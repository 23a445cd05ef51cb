"""A running `genred web`, a browser's page on it, and a morning of history to show."""

from contextlib import contextmanager
from datetime import UTC, datetime

from playwright.sync_api import expect

from genred.common.excerpts import excerpt_path

from .browser import chromium
from .history import broadcast, in_order, record, track
from .processes import GENRED, accepts, eventually, free_port, running
from .sound import mp3, tone

expect.set_options(timeout=20_000)

MORNING = datetime(2024, 3, 1, 6, tzinfo=UTC).timestamp()
MORNING_VIEW = "?daemon=host&stream=radio&day=2024-03-01"
ARABIC = "فيروز - " + "نسم علينا الهوى من مفرق الوادي " * 4 + "بلادي"
MARKUP = "<img src=x onerror=alert(1)>" * 4
# What is beyond the screen's edge, or cut off by its own box. A ribbon's parts are cut by design.
CUT_OFF = """[...document.querySelectorAll("body, header *, #station *, dialog *")]
    .filter((each) => each.checkVisibility() && !each.closest(".ribbon, select, #axis div, .scores i"))
    .filter((each) => each.getBoundingClientRect().right > innerWidth || each.getBoundingClientRect().left < 0
        || (each.clientWidth && each.scrollWidth > each.clientWidth + 1))
    .map((each) => each.outerHTML.slice(0, 80))"""


@contextmanager
def site(*arguments, port=None):
    port = port or free_port()
    with running([*GENRED, "web", "--listen", port, *arguments]) as process:
        eventually(lambda: accepts(port))
        yield port
        process.terminate()
        assert process.wait(10) == 0


@contextmanager
def phone():
    """Its scripts must not fail, or fetch anything from elsewhere."""
    with chromium() as browser:
        screen = {"viewport": {"width": 360, "height": 800}, "has_touch": True}
        context = browser.new_context(**screen, locale="en-GB", timezone_id="Europe/Berlin")
        faults, own = [], ("http://127.0.0.1:", "data:")
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield context.new_page()
        assert faults == []


def morning(folder):
    """Twenty minutes from 07:00 in Berlin: three plays, talk and an outage. The first play has an excerpt.

    Returns the options that show them.
    """
    parts = [
        ("jazz", 300, "Björk - Jóga"),
        ("speech", 240),
        ("outage", 60),
        ("rock", 360, ARABIC),
        ("pop", 240, MARKUP),
    ]
    events = broadcast(MORNING, parts)
    for event in events:
        if event.kind == "status":
            event.detail = "HTTP 503"
    tracks = [
        track(
            MORNING, 0, 300, "jazz", title="Björk - Jóga", tempo=118.2, energy=0.78, scores={"jazz": 0.5, "soul": 0.4}
        ),
        track(MORNING, 600, 960, "rock", title=ARABIC, track=2),
        track(MORNING, 960, 1200, "pop", title=MARKUP, track=3),
    ]
    excerpt = excerpt_path(folder / "keep", "host", "radio", MORNING + 150)
    excerpt.parent.mkdir(parents=True)
    excerpt.write_bytes(mp3(tone(440, 20)))
    return "--history", record(folder / "history.db", in_order(*events, *tracks)), "--keep", folder / "keep"
