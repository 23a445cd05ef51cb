"""A source's HTTP requests and their answers: addresses, headers, logins, proxies and TLS."""

import base64
import ssl

import numpy as np
import pytest
import trustme

from genred.common.blocks import in_blocks
from support.http import Server, live, redirect
from support.sound import mp3, tone, write
from support.sources import hearing
from support.tls import server_tls

TONE = mp3(tone(440, 6))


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
