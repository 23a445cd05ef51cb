"""What stations, playlists and servers really do."""

import email.utils
import gc
import time

import av
import numpy as np
import psutil
import pytest

from genred.audio.decode import Decoder
from genred.daemon.inlet import Closed
from genred.daemon.sources import retry, station
from support.http import Server, in_turn, live, redirect, status
from support.processes import eventually, free_port
from support.sound import encode, id3, mp3, tone, write
from support.sources import Heard, hearing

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


@pytest.mark.parametrize("code", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(code, as_date, server):
    wait = email.utils.formatdate(time.time() + 4, usegmt=True) if as_date else 2
    server.routes["/"] = in_turn(status(code, Retry_After=wait), live(TONE))
    with hearing(server.url) as heard:
        heard.seconds(2)
    assert server.requests[1].time - server.requests[0].time > 2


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
