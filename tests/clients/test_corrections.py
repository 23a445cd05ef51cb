"""Correcting a play: what it does to the history and the excerpt, and who may do it."""

import json
import urllib.request

import pytest
from aiohttp import HttpVersion
from aiohttp.test_utils import make_mocked_request

from genred.clients.history import browsing, causes, schema, store
from genred.clients.history.correcting import correct
from genred.clients.history.recorder import recording
from genred.clients.web.corrections import why_not_local
from support.history import broadcast, in_order, played, record, spans, track
from support.http import get
from support.processes import free_endpoint, genred, refusal
from support.web import ARABIC, MORNING, morning, site

AS_HEARD = [("jazz", 300), ("speech", 240), ("outage", 60), ("rock", 360), ("pop", 240)]


def post(port, headers=(), **fields):
    """As the page does. A header of None is left out."""
    body = {"daemon": "host", "stream": "radio", "at": MORNING + 10, "genre": "soul"} | fields
    sent = {"Origin": f"http://127.0.0.1:{port}", "Content-Type": "application/json"} | dict(headers)
    return get(port, "/api/correction", json.dumps(body).encode(), **{k: v for k, v in sent.items() if v})


def correct_at(path, time, genre):
    with store.open_history(path, write=True) as database, schema.transaction(database):
        correct(database, browsing.play_at(database, 1, time), genre)


def test_a_correction_holds_beside_a_live_recorder(tmp_path):
    """The play's airtime is in the span that the recorder still has open."""
    events = in_order(*broadcast(MORNING, [("jazz", 200)]), track(MORNING, 0, 100, "jazz"))
    with recording(path := tmp_path / "history.db", None) as recorder, site(free_endpoint(), "--history", path) as port:
        recorder.update(events[:300])
        recorder.commit()
        recorder.update(events[300:310])
        assert post(port) == (200, '{"genre": "soul", "filed": false}')
        recorder.update(events[310:])
    assert spans(path) == spans(record(path, events)) == [("soul", 100), ("jazz", 100)]
    assert [(play.genre, play.confidence, play.corrected_from) for play in played(path)] == [("soul", None, "jazz")]


def test_the_sliver_after_a_play_is_corrected_with_it(tmp_path):
    tracks = track(MORNING, 0, 100, "jazz"), track(MORNING, 103, 200, "rock", track=2)
    path = record(tmp_path / "history.db", in_order(*broadcast(MORNING, [("jazz", 100), ("rock", 100)]), *tracks))
    correct_at(path, MORNING, "soul")
    assert spans(path) == [("soul", 103), ("rock", 97)]


@pytest.mark.parametrize("rest", [(60, 300), (0, 300)], ids=["joined", "heard again"])
def test_a_correction_outlasts_the_rest_of_its_song(rest, tmp_path):
    song = {"genre": "jazz", "scores": {"jazz": 0.9}}
    events = in_order(*broadcast(MORNING, [("jazz", 300)]), track(MORNING, 0, 60, cut="end", **song))
    correct_at(path := record(tmp_path / "history.db", events), MORNING, "soul")
    record(path, [track(MORNING, *rest, **song)])
    assert [(play.genre, play.seconds, play.corrected_from) for play in played(path)] == [("soul", 300, "jazz")]
    assert spans(path) == [("soul", 300)]


def test_an_outage_keeps_its_first_few_causes_until_it_is_forgotten(tmp_path):
    midnight = MORNING // store.DAY * store.DAY
    events = broadcast(midnight - 100, [("jazz", 20), ("outage", 20), ("jazz", 20), ("outage", 80), ("jazz", 20)])
    for number, status in enumerate(event for event in events if event.kind == "status"):
        status.detail = f"try {number}" if number > 5 else ""
    with store.open_history(record(tmp_path / "history.db", events), write=True) as database:
        outages = [(midnight - 80, midnight - 60), (midnight - 55, midnight - 50), (midnight - 40, midnight + 40)]
        assert causes.causes_of(database, 1, outages) == ["stalled", "", "try 6; then try 7; then try 8"]
        store.forget_before(database, int(midnight // store.DAY))
        assert database.execute("SELECT count(*) FROM causes WHERE time < ?", (midnight,)).fetchone() == (0,)
        assert causes.causes_of(database, 1, [(midnight, midnight + 40)])[0].startswith("try")


def test_only_the_page_itself_on_loopback_may_correct(tmp_path):
    options = morning(tmp_path)
    with site(free_endpoint(), *options) as port:
        others = [
            {"Origin": None},
            {"Origin": "null"},
            {"Origin": "http://other.example"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Sec-Fetch-Site": "same-site"},
            {"Content-Type": "text/plain"},
            {"X-Forwarded-For": "192.0.2.1"},
            {"Forwarded": "for=192.0.2.1"},
            {"Host": "192.0.2.1", "Origin": "http://192.0.2.1"},
        ]
        assert [post(port, headers)[0] for headers in others] == [403] * len(others)
        assert post(port, {"Host": "rebound.example", "Origin": "http://rebound.example"})[0] == 421
        assert get(port, "/api/correction")[0] == 405
    with site(free_endpoint(), *options, "--allow-host", "proxy.example") as port:
        assert post(port)[0] == 403
        assert "--allow-host" in json.loads(get(port, "/api/plays?daemon=host&stream=radio")[1])["refusal"]
    assert spans(tmp_path / "history.db") == AS_HEARD


@pytest.mark.parametrize(
    ("peer", "host", "version", "is_local"),
    [
        ("::1", "[::1]:8577", (1, 1), True),
        ("127.0.0.1", "localhost", (1, 1), True),
        ("192.0.2.1", "127.0.0.1:8577", (1, 1), False),
        ("127.0.0.1", "127.0.0.1:8577", (1, 0), False),
    ],
)
def test_a_request_is_local_by_its_peer_and_not_only_by_its_word(peer, host, version, is_local):
    request = make_mocked_request("POST", "/", {"Host": host}, version=HttpVersion(*version)).clone(remote=peer)
    assert (why_not_local(request) is None) == is_local


def test_a_correction_that_fails_changes_nothing(tmp_path):
    with site(free_endpoint(), *morning(tmp_path)) as port:
        (excerpt,) = tmp_path.rglob("*.mp3")
        names = ("../up", "a/b", "..", "", "x" * 99, "\0", "Speech", "outage", 5, None)
        assert [post(port, genre=name)[0] for name in names] == [400] * len(names)
        assert [post(port, at=at)[0] for at in (MORNING + 400, "soon", [], 10**400)] == [404, 400, 400, 400]
        assert post(port, daemon="\ud800")[0] == 404
        (tmp_path / "keep" / "corrected").write_text("a file in the way")
        status, text = post(port)
        assert (status, "cannot file the excerpt" in text) == (503, True)
    assert (spans(tmp_path / "history.db"), list(tmp_path.rglob("*.mp3"))) == (AS_HEARD, [excerpt])


def test_an_excerpt_is_served_in_ranges_also_once_filed(tmp_path):
    with site(free_endpoint(), *morning(tmp_path)) as port:
        content = next(tmp_path.rglob("*.mp3")).read_bytes()
        assert post(port)[0] == 200
        url = f"http://127.0.0.1:{port}/api/excerpt?daemon=host&stream=radio&at={MORNING}"
        with urllib.request.urlopen(urllib.request.Request(url, headers={"Range": "bytes=100-199"})) as reply:
            assert (reply.status, reply.headers["Content-Type"], reply.read()) == (206, "audio/mpeg", content[100:200])
        for query in (f"stream=radio&at={MORNING + 700}", f"stream=../radio&at={MORNING}"):
            assert get(port, f"/api/excerpt?daemon=host&{query}")[0] == 404


def test_keep_needs_a_history_and_a_folder(tmp_path):
    call = "web", free_endpoint(), "--listen", "0", "--keep"
    assert "--history" in refusal(*call, tmp_path, code=2)
    assert "not a folder" in refusal(*call, tmp_path / "history.db", *morning(tmp_path)[:2], code=2)


@pytest.mark.parametrize("is_begun", [False, True])
def test_the_page_may_start_before_the_recorder_and_the_daemon(is_begun, tmp_path, capfd):
    if is_begun:
        (tmp_path / "history.db").touch()
    with site(free_endpoint(), "--history", tmp_path / "history.db", "--keep", tmp_path / "keep") as port:
        assert get(port, "/api/history")[0] == 503
        morning(tmp_path)
        assert post(port) == (200, '{"genre": "soul", "filed": true}')
    log = capfd.readouterr().err
    assert f"there is no folder {tmp_path / 'keep'} yet" in log
    assert f"there is no history at {tmp_path / 'history.db'} yet" in log


def test_another_spelling_of_a_known_genre_is_that_genre(tmp_path):
    with site(free_endpoint(), *morning(tmp_path)) as port:
        typed = [(700, "Lo-Fi"), (1000, "lo fi"), (10, "S.O.U.L")]
        saved = [json.loads(post(port, at=MORNING + at, genre=genre)[1])["genre"] for at, genre in typed]
    assert saved == ["lo-fi", "lo-fi", "soul"]
    assert [play.genre for play in played(tmp_path / "history.db")] == ["soul", "lo-fi", "lo-fi"]
    assert [path.parent.name for path in tmp_path.rglob("*.mp3")] == ["soul"]


def test_a_long_genre_keeps_the_list_of_plays_in_columns(tmp_path):
    correct_at(path := morning(tmp_path)[1], MORNING + 700, "progressive rock")
    jazz, rock, _ = genred("report", "--db", path, "--plays").stdout.splitlines()
    assert ("jazz              50%" in jazz, jazz.index("Björk")) == (True, rock.index(ARABIC[:5]))
