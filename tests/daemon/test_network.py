"""What stations, playlists and servers really do."""

import base64
import email.utils
import gc
import ssl
import time

import av
import numpy as np
import psutil
import pytest
import trustme

from genred.audio.decode import Decoder
from genred.common.blocks import in_blocks
from genred.daemon.inlet import Closed
from genred.daemon.sources import retry, station
from support.http import Server, in_turn, live, redirect, status
from support.processes import eventually, free_port
from support.sound import encode, id3, mp3, tone, write
from support.sources import Heard, hearing
from support.tls import server_tls

TONE = mp3(tone(440, 6))


def ogg(hertz, rate, codec, channels=1, **tags):
    return encode([tone(hertz, 3, rate)] * channels, rate, form="ogg", codec=codec, tags=tags)


def aac(hertz, rate, channels=1):
    return encode([tone(hertz, 6, rate)] * channels, rate, form="adts", codec="aac", bit_rate=64_000)


@pytest.mark.parametrize(
    "playlist",
    [
        "{dead}\n{url}/absent\n{url}/radio",
        "\ufeff#EXTM3U\r\n#EXTINF:-1,A station\r\n/absent\r\nradio\r\n",
        "[playlist]\r\nNumberOfEntries=2\r\nFILE2={url}/radio\r\nTitle1=x\r\nFile1={dead}",
        "{url}/inner",
        '<?xml version="1.0"?><playlist xmlns="http://xspf.org/ns/0/"><location>{url}/listen</location><trackList>'
        "<track><location>{dead}</location></track><track><location>\n{url}/radio</location></track></trackList></playlist>",
        "<Asx version=3><!-- <ref href='/listen'/> --><title>R&B</title>"
        "<ENTRY><Ref HREF = 'mms://x/'/><ref href=/radio ></entry>",
        "[Reference]\r\nRef1={url}/radio",
    ],
    ids=["bare", "extended", "pls", "nested", "xspf", "asx", "asf"],
)
def test_playlists_are_played_whatever_they_are_called(playlist, server):
    text = playlist.format(url=server.url, dead=f"http://127.0.0.1:{free_port()}/").encode()
    server.routes |= {"/listen": lambda request: request.file(text, Content_Type="audio/mpeg"), "/radio": live(TONE)}
    server.routes["/inner"] = redirect("/radio")
    with hearing(f"{server.url}/listen") as heard:
        heard.seconds(5)
    assert (heard.pitches(), heard.faults) == ([440], [])


def test_a_saved_playlist_file_is_played(server, tmp_path):
    server.routes["/radio"] = live(TONE)
    with hearing(write(tmp_path / "listen.pls", f"[playlist]\nFile1={server.url}/radio\n".encode())) as heard:
        heard.seconds(5)


@pytest.mark.parametrize("target", ["file://{path}", "ftp://127.0.0.1:{port}/a.mp3", "concat:{path}"])
@pytest.mark.parametrize("how", ["playlist", "redirect", "segment"])
def test_other_schemes_are_refused(how, target, server, tmp_path):
    target = target.format(path=write(tmp_path / "private.mp3", TONE), port=server.server_address[1])
    segment = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{target}\n#EXT-X-ENDLIST"
    server.routes["/"] = {"playlist": f"#EXTM3U\n{target}", "redirect": redirect(target), "segment": segment}[how]
    with hearing(server.url) as heard:
        assert "refused" in heard.fault()
    assert heard.hops == []


@pytest.mark.parametrize(
    ("answer", "detail"),
    [
        ("#EXTM3U\n" + "".join(f"/?{n}\n" for n in range(20)), "nest without end"),
        (redirect("/"), "redirects"),
        ("\n<!DOCTYPE html><title>Listen live!</title>", "web page"),
        ("Server is full", "text with no stream"),
        (lambda request: request.head("HTTP/1.1 401 No"), "401 Unauthorized; check the user name"),
        (lambda request: request.head("ICY 401 Service Unavailable"), "off air"),
        ('<?xml version="1.0"?>\n<!-- x --><MPD type="static"></MPD>', "DASH"),
        (lambda request: request.head("ICY 403 Go away"), "403 Forbidden"),
        (None, "404 Not Found"),
        (lambda request: request.send(b"SSH-2.0\r\n"), "not valid HTTP"),
        (live(np.random.default_rng(0).bytes(200_000)), "audio"),
        (live(TONE, icy_metaint="-5"), "icy-metaint"),
        ("#EXTM3U\n" + "#" * (5 << 20), "larger than 4 MB"),
    ],
    ids=[
        "nesting",
        "redirects",
        "page",
        "text",
        "401",
        "icy",
        "dash",
        "403",
        "404",
        "not http",
        "garbage",
        "metaint",
        "huge",
    ],
)
def test_a_bad_answer_is_explained(answer, detail, server):
    server.routes["/"] = answer
    with hearing(server.url) as heard:
        assert detail in heard.fault()
        assert len(server.requests) <= 31


def test_shoutcast_with_titles_and_odd_bytes(server):
    titles = iter([b"StreamTitle='Guns N' Roses - Don't Cry';StreamUrl='';", b"", b"StreamTitle='Bj\xf6rk'"])

    def answer(request):
        request.head("ICY 200 OK", icy_name="R\xe1dio", icy_metaint=8000, Content_Length=99)
        for start in range(0, len(TONE), 8000):
            block = next(titles, b"")
            request.send(TONE[start : start + 8000] + bytes([-(-len(block) // 16)]) + block + bytes(-len(block) % 16))
        request.pause()

    server.routes["/;"] = answer
    with hearing(f"{server.url}/;") as heard:
        heard.seconds(5.5)
    assert server.requests[0].headers["Icy-MetaData"] == "1"
    assert list(dict.fromkeys(hop.title for hop in heard.hops if hop.title)) == [
        "Guns N' Roses - Don't Cry",
        "Björk",
    ]
    assert (heard.pitches(), heard.inlet.errors) == ([440], 0)


CHANGES = {
    "chained ogg": lambda: [ogg(300, 48000, "libopus"), ogg(500, 44100, "flac", 2), ogg(700, 24000, "libopus", 2)],
    "mp3 rate and channels": lambda: [mp3(tone(300, 3)), mp3([tone(500, 3, 44100)] * 2, 44100), mp3(tone(700, 3))],
    "aac rate and channels": lambda: [aac(300, 44100), aac(500, 22050, 2), aac(700, 48000)],
    "codec": lambda: [mp3(tone(300, 6)), aac(500, 44100, 2) * 3, mp3(tone(700, 18))],
    "to ogg and back": lambda: [mp3(tone(300, 3)), ogg(500, 48000, "libopus"), mp3(tone(700, 20))],
    "tagged files": lambda: [id3(picture_bytes=90_000) + mp3(tone(hertz, 3)) for hertz in (300, 500, 700)],
    "packets cut short": lambda: [mp3(tone(300, 3))[100:-100], mp3(tone(500, 3))[:-77], mp3(tone(700, 3))[150:]],
    "garbage between": lambda: [
        mp3(tone(300, 3)),
        mp3(tone(500, 3)),
        np.random.default_rng(0).bytes(60_000),
        mp3(tone(700, 9)),
    ],
}


@pytest.mark.parametrize("parts", CHANGES.values(), ids=CHANGES)
def test_a_stream_that_changes_goes_on_at_the_right_pitch(parts, server):
    body = b"".join(parts())
    server.routes["/"] = lambda request: (request.head(), request.trickle(body, 200_000), request.pause())
    with hearing(server.url) as heard:
        eventually(lambda: 700 in heard.pitches())
    assert (heard.pitches(), len(server.requests)) == ([300, 500, 700], 1)


def test_ogg_titles_and_native_flac(server):
    server.routes["/ogg"] = live(
        ogg(300, 48000, "libopus", title="A") + ogg(500, 48000, "libopus", artist="B", title="C")
    )
    server.routes["/flac"] = live(encode(tone(440, 9), form="flac", codec="flac"))
    with hearing(f"{server.url}/ogg") as titled, hearing(f"{server.url}/flac") as flac:
        titled.seconds(5)
        flac.seconds(5)
    assert list(dict.fromkeys(hop.title for hop in titled.hops)) == ["A", "B - C"]
    assert flac.pitches() == [440]


@pytest.mark.parametrize("in_address", [True, False])
def test_a_password_goes_to_its_own_server_only(in_address, server):
    with Server({"/radio": live(TONE)}) as elsewhere:
        server.routes |= {"/": redirect("/moved"), "/moved": redirect(f"{elsewhere.url}/radio")}
        address = server.url.replace("//", "//me:p%40ss@" if in_address else "//")
        with hearing(address, **({} if in_address else {"username": "me", "password": "p@ss"})) as heard:
            heard.seconds(2)
    login = "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert [request.headers["Authorization"] for request in server.requests + elsewhere.requests] == [
        login,
        login,
        None,
    ]


@pytest.mark.parametrize("as_segment", [False, True])
@pytest.mark.parametrize(
    ("name", "trusted", "plays"), [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("other.test", True, False)]
)
def test_certificates_are_verified(name, trusted, plays, as_segment, server, tmp_path):
    context, ca_file = server_tls(tmp_path, name)
    with Server({"/": TONE}, tls=context) as secure:
        server.routes["/"] = f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{secure.url}/\n#EXT-X-ENDLIST"
        with hearing((server if as_segment else secure).url, ca_file=ca_file if trusted else "") as heard:
            if plays:
                heard.end()
            else:
                assert "certificate is refused" in heard.fault()
    assert bool(heard.hops) == plays


@pytest.mark.parametrize("ending", ["a pause", "a close"])
def test_small_tls_records_are_all_heard_without_waiting_for_more(ending, tmp_path):
    def in_records(request):
        request.head(icy_name="radio")
        for record in in_blocks(TONE, 700):
            request.send(record)
        if ending == "a pause":
            request.pause()

    context, ca_file = server_tls(tmp_path)
    with Server({"/": in_records}, tls=context) as secure, hearing(secure.url, ca_file=ca_file) as heard:
        heard.seconds(5.5)
        assert ending == "a close" or not heard.faults
    assert not any(hop.after_gap for hop in heard.hops[:11])


def test_a_server_that_is_down_is_retried_until_it_is_back():
    port = free_port()
    with hearing(f"http://127.0.0.1:{port}/") as heard:
        assert heard.fault() == "connection refused"
        with Server({"/": live(TONE)}, port=port):
            heard.seconds(2)
    assert heard.hops[0].after_gap.is_fault


def test_hours_of_failure_back_off_with_jitter_up_to_a_cap():
    inlet, delays = Heard().inlet, []

    def sleep(seconds):
        delays.append(seconds)
        if sum(delays) > 3 * 3600:
            raise Closed

    def attempt():
        raise retry.SourceError("down")

    inlet.sleep = sleep
    with pytest.raises(Closed):
        retry.keep_trying(attempt, inlet)
    assert delays[0] <= 0.5
    assert 15 <= min(delays[10:]) < 16 < 29 < max(delays) <= 30


def test_a_backlog_that_cannot_be_decoded_in_time_is_skipped_and_counted(server, monkeypatch):
    monkeypatch.setattr(station, "LONGEST_WAIT_SECONDS", 0.5)

    def answer(request):
        request.head()
        request.trickle(TONE * 20, 16_000)

    server.routes["/"] = answer
    with hearing(server.url) as heard:
        put = heard.inlet.put
        heard.inlet.put = lambda hops: (time.sleep(0.75 * len(hops)), put(hops))
        eventually(lambda: heard.inlet.dropped and any(hop.after_gap for hop in heard.hops), timeout=40)
    assert (len(server.requests), heard.faults) == (1, [])


def test_joining_in_silence_whose_bytes_look_like_text(server):
    silence = mp3(np.zeros(32000))
    server.routes["/"] = live(silence[silence.index(b"U" * 100, 2000) :] + TONE, Content_Length=2**31 - 1)
    with hearing(server.url) as heard:
        heard.seconds(6)


@pytest.mark.parametrize("target", ["/;", "/a//b?", "/a%2fb?sig=x%3d%3D~|[1]{}&copy=2", "/a;type=.mp3?a=100%"])
@pytest.mark.parametrize("how", ["m3u", "asx", "redirect"])
def test_an_address_is_requested_as_it_is_written(how, target, server):
    address = server.url + target
    server.routes["/list"] = {"m3u": address, "asx": f'<asx><ref href="{address}"/>', "redirect": redirect(target)}[how]
    with hearing(f"{server.url}/list") as heard:
        heard.fault()
    assert server.requests[1].target == target


def test_bytes_that_are_not_utf8_are_requested_as_they_are(server):
    server.routes["/list"] = b"#EXTM3U\n/caf\xe9 1.mp3\n/caf\xc3\xa9.mp3"
    with hearing(f"{server.url}/list") as heard:
        heard.fault()
    assert [request.target for request in server.requests[1:3]] == ["/caf%E9%201.mp3", "/caf%C3%A9.mp3"]


def test_interim_answers_and_sloppy_header_lines(server):
    def answer(request):
        request.head("HTTP/1.1 103 Early Hints", Link="</a>")
        request.send(b"HTTP/1.0 200\nWelcome to the station\nicy-name : R\xe1dio\n icy-br:64\nICY-METAINT:8000\n\n")
        for start in range(0, len(TONE), 8000):
            request.send(TONE[start : start + 8000] + b"\x01StreamTitle='A';")
        request.pause()

    server.routes["/"] = answer
    with hearing(server.url) as heard:
        heard.seconds(5)
    assert (heard.pitches(), heard.hops[-1].title, heard.inlet.errors) == ([440], "A", 0)


def test_a_proxy_is_given_an_international_host_name_in_ascii(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("//", "//me:pw@"))
    monkeypatch.setenv("no_proxy", "")
    server.routes["http://xn--rdio-5na.test/a%2f;"] = live(TONE)
    with hearing("http://Rádio.test/a%2f;") as heard:
        heard.seconds(2)
    assert server.requests[0].headers["Host"] == "xn--rdio-5na.test"
    assert server.requests[0].headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"me:pw").decode()


@pytest.mark.parametrize("code", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(code, as_date, server):
    wait = email.utils.formatdate(time.time() + 4, usegmt=True) if as_date else 2
    server.routes["/"] = in_turn(status(code, Retry_After=wait), live(TONE))
    with hearing(server.url) as heard:
        heard.seconds(2)
    assert server.requests[1].time - server.requests[0].time > 2


def test_private_headers_and_cookies_go_to_their_own_server_only(server):
    headers = ("Referer", "https://a.test/"), ("user-agent", "Player/1"), ("X-Api-Key", "secret")
    with Server({"/radio": live(TONE)}) as elsewhere:
        server.routes["/"] = lambda request: request.head("HTTP/1.0 302 Found", Location="/next", Set_Cookie="id=1")
        server.routes["/next"] = redirect(f"{elsewhere.url.replace('127.0.0.1', 'localhost')}/radio")
        with hearing(server.url, headers=headers) as heard:
            heard.seconds(2)
    names = "Referer", "User-Agent", "X-Api-Key", "Cookie"
    assert [[request.headers[name] for name in names] for request in (server.requests[1], *elsewhere.requests)] == [
        ["https://a.test/", "Player/1", "secret", "id=1"],
        ["https://a.test/", "Player/1", None, None],
    ]


def test_a_playlist_can_ask_for_a_referer_for_one_entry(server):
    server.routes |= {"/": "#EXTM3U\n#EXTVLCOPT:http-referrer=https://a.test/\n/absent\n/radio", "/radio": live(TONE)}
    with hearing(server.url) as heard:
        heard.seconds(2)
    assert [request.headers["Referer"] for request in server.requests] == [None, "https://a.test/", None]


@pytest.mark.parametrize("cause", ["intermediate", "outdated ciphers"])
def test_faults_of_tls_are_named(cause, tmp_path):
    root, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issued = (root.create_child_ca() if cause == "intermediate" else root).issue_cert(
        "127.0.0.1", key_type=trustme.KeyType.RSA
    )
    context.load_cert_chain(
        write(tmp_path / "own.pem", issued.private_key_pem.bytes() + issued.cert_chain_pems[0].bytes())
    )
    if cause == "outdated ciphers":
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers("AES128-GCM-SHA256")
    ca_file = str(write(tmp_path / "ca.pem", root.cert_pem.bytes()))
    with Server(tls=context) as secure, hearing(secure.url, ca_file=ca_file) as heard:
        assert cause in heard.fault()


@pytest.mark.parametrize("form", ["mp3", "adts", "flac", "ogg", "wav", "ipod"])
@pytest.mark.parametrize("way", ["file", "station"])
def test_a_large_id3_tag_is_passed_over(form, way, server, tmp_path):
    codec = {"mp3": "libmp3lame", "adts": "aac", "ipod": "aac", "wav": "pcm_s16le"}.get(form, "flac")
    options = {"movflags": "frag_keyframe+empty_moov"} if (form, way) == ("ipod", "station") else None
    body = id3() + id3(picture_bytes=1_500_000) + encode(tone(440, 12), form=form, codec=codec, options=options)
    server.routes["/"] = lambda request: (request.head(), request.send(body))
    with hearing(server.url if way == "station" else write(tmp_path / "song", body)) as heard:
        heard.seconds(11)
    assert (heard.pitches(), heard.inlet.errors) == ([440], 0)


@pytest.mark.parametrize("phase", ["head", "body"])
def test_a_closed_stream_gives_up_its_thread_and_socket_at_once(phase, server):
    server.routes["/"] = live(TONE) if phase == "body" else lambda request: request.pause()
    with hearing(server.url) as heard:
        eventually(lambda: server.requests)
        heard.seconds(5 * (phase == "body"))
        own = server.requests[0].client
        assert own in [each.laddr for each in psutil.Process().net_connections()]
    # Well before the read would time out.
    eventually(lambda: own not in [each.laddr for each in psutil.Process().net_connections()], timeout=4)


@pytest.mark.parametrize("ending", ["reset", "short", "refusal", "hls"])
def test_lost_connections_leave_no_decoder_for_the_garbage_collector(ending, server, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)

    def station(request):
        request.head("HTTP/1.1 200 OK", icy_name="a", Transfer_Encoding="chunked")
        request.chunk(mp3(tone(300 + 10 * len(server.requests), 2)))
        request.send(b"nonsense\r\n" if ending == "reset" else b"")

    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n/tone\n#EXTINF:6,\n/list\n#EXT-X-ENDLIST"
    dead = f"/station\nhttp://127.0.0.1:{free_port()}/\n/absent"
    server.routes |= {
        "/station": station,
        "/list": {"refusal": dead, "hls": hls}.get(ending, "/station"),
        "/tone": TONE,
    }
    gc.collect()
    gc.disable()
    try:
        with hearing(f"{server.url}/list", endless=True) as heard:
            eventually(lambda: heard.inlet.reconnects >= 6)
            kinds = Decoder, av.container.InputContainer
            assert sum(issubclass(type(each), kinds) for each in gc.get_objects()) <= 3
    finally:
        gc.enable()
