import re
import struct
import time
from collections import Counter
from itertools import pairwise

import av
import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from genred.audio.decode import load
from genred.daemon.sources.hls.numbering import numbered_after
from genred.daemon.sources.hls.playlists import parse_master, parse_media
from support.http import Server, in_turn, redirect, status
from support.processes import eventually
from support.sound import encode, id3, tone, write
from support.sources import hearing
from support.tls import server_tls

PITCHES = [300, 400, 500, 600, 700, 800]
FORMATS = {"ts": {}, "fmp4": {"hls_segment_type": "fmp4"}}


def segmented(folder, **options):
    """FFmpeg's own HLS of six two-second tones, as routes whose segments have no extension."""
    sound = np.concatenate([tone(hertz, 2, 48000) for hertz in PITCHES])[None]
    options = {"hls_time": "2", "hls_list_size": "0", **options}
    with av.open(str(folder / "list.m3u8"), "w", format="hls", options=options) as container:
        stream = container.add_stream("aac", rate=48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(sound, "fltp", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    routes = {f"/{path.name.removesuffix('.ts').removesuffix('.m4s')}": path.read_bytes() for path in folder.iterdir()}
    routes["/list.m3u8"] = routes["/list.m3u8"].replace(b".ts\n", b"\n").replace(b".m4s\n", b"\n")
    return routes


def window(first, last, target=1):
    segments = "".join(f"#EXTINF:2,\nlist{number}\n" for number in range(first, last + 1))
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:{target}\n#EXT-X-MEDIA-SEQUENCE:{first}\n{segments}"


def finite(*entries):
    """Each entry is a segment's lines after `#EXTINF:2,`."""
    return "".join(["#EXTM3U\n#EXT-X-TARGETDURATION:2\n", *map("#EXTINF:2,{}\n".format, entries), "#EXT-X-ENDLIST"])


def packed(hertz):
    return encode(tone(hertz, 2, 48000), 48000, form="adts", codec="aac")


def downloads(server):
    return Counter(request.target for request in server.requests if "m3u8" not in request.target)


@pytest.mark.parametrize(
    "options", [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}], ids=["ts", "fmp4", "byte ranges"]
)
def test_a_finite_stream_behind_a_master_playlist(options, server, tmp_path):
    master = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=900000\nhigh.m3u8\n#EXT-X-STREAM-INF:BANDWIDTH=96000\nlist.m3u8"
    server.routes |= segmented(tmp_path, **options) | {"/master.m3u8": master}
    with hearing(f"{server.url}/master.m3u8") as heard:
        heard.end()
    assert (heard.pitches(), len(heard.hops), heard.faults) == (PITCHES, 24, [])
    assert "/high.m3u8" not in [request.target for request in server.requests]


def test_a_live_stream_plays_each_segment_once_across_a_fault(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/live.m3u8": window(0, 1)}
    with hearing(f"{server.url}/live.m3u8") as heard:
        heard.seconds(3)
        server.routes["/live.m3u8"] = window(1, 3)
        heard.seconds(7)
        del server.routes["/live.m3u8"]
        asked = len(server.requests)
        eventually(lambda: len(server.requests) > asked + 1)
        assert heard.faults == []
        assert "404" in heard.fault()
        server.routes["/live.m3u8"] = window(2, 5) + "#EXT-X-ENDLIST"
        heard.end()
    assert heard.pitches() == PITCHES
    assert downloads(server) == {f"/list{number}": 1 for number in range(6)}


def test_what_an_outage_passed_by_is_not_counted_as_overload(server):
    server.routes |= {f"/list{number}": packed(300 if number < 2 else 500) for number in range(21)}
    server.routes["/live.m3u8"] = in_turn(window(0, 1), status(404))
    with hearing(f"{server.url}/live.m3u8") as heard:
        heard.fault()
        server.routes["/live.m3u8"] = window(2, 20)
        heard.seconds(9)
    assert heard.inlet.dropped == 0
    assert set(downloads(server)) == {f"/list{number}" for number in (0, 1, 18, 19, 20)}


def test_a_live_playlist_without_a_media_sequence_plays_each_segment_once_across_a_fault(server, tmp_path):
    loads = [window(0, 1), window(1, 2), window(0, 1), window(2, 3), window(3, 5) + "#EXT-X-ENDLIST"]
    loads = [re.sub("#EXT-X-MEDIA-SEQUENCE.*\n", "", load) for load in loads]
    server.routes |= segmented(tmp_path) | {"/live.m3u8": in_turn(*loads[:4], status(404))}
    with hearing(f"{server.url}/live.m3u8") as heard:
        assert "404" in heard.fault()
        server.routes["/live.m3u8"] = loads[4]
        heard.end()
    assert heard.pitches() == PITCHES
    assert downloads(server) == {f"/list{number}": 1 for number in range(6)}


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        ("a b c", "c d e", 2),
        ("a b c", "d e f", 3),
        ("a?t=1 b?t=1", "b?t=2 c?t=2", 1),
        ("s?n=1 s?n=2", "s?n=2 s?n=3", 1),
        ("s?n=1", "s?n=2", 1),
        ("jingle a jingle b", "jingle b c d", 2),
        ("loop loop", "loop loop loop", 0),
    ],
)
def test_segments_without_numbers_are_known_by_their_addresses(old, new, first):
    old, new = (parse_media(finite(*map("\n{}".format, load.split())).encode(), "").segments for load in (old, new))
    assert numbered_after(old, new)[0].number == first


def test_a_live_stream_starts_near_its_edge_and_is_waited_for_three_segments(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/live.m3u8": window(0, 5, target=10)}
    with hearing(f"{server.url}/live.m3u8") as heard:
        heard.seconds(5)
    assert (heard.pitches(), heard.inlet.patience, heard.inlet.dropped) == (PITCHES[3:], 30, 0)


@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
def test_segments_join_without_a_seam(options, server, tmp_path):
    server.routes |= (routes := segmented(tmp_path, **options))
    with hearing(f"{server.url}/list.m3u8") as heard:
        heard.end()
    parts = [routes.get("/init.mp4", b""), *(routes.get(f"/list{number}", b"") for number in range(7))]
    # Without its edit list, which would cut the encoder's delay.
    whole = load(write(tmp_path / "whole", b"".join(parts).replace(b"edts", b"free", 1)))
    joined = np.concatenate([hop.audio for hop in heard.hops])
    assert joined == pytest.approx(whole, abs=1e-4)


DAMAGE = {
    "missing": lambda data: status(404),
    "cut short": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "a page": lambda data: b"<html>Bad gateway</html>",
    "noise": lambda data: np.random.default_rng(0).bytes(len(data)),
    "broken off": lambda data: lambda request: (request.head(Content_Length=len(data)), request.send(data[:999])),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
def test_a_bad_segment_costs_only_itself(damage, options, server, tmp_path):
    server.routes |= segmented(tmp_path, **options)
    server.routes["/list2"] = damage(server.routes["/list2"])
    with hearing(f"{server.url}/list.m3u8") as heard:
        heard.end()
    missing = sum(hop.after_gap.missing for hop in heard.hops if hop.after_gap)
    assert ([hertz for hertz in heard.pitches() if hertz != 500], heard.faults) == ([300, 400, 600, 700, 800], [])
    assert 0.5 < missing <= 2.1
    assert len(heard.hops) / 2 + missing == pytest.approx(12, abs=0.5)


def test_a_gap_is_not_asked_for(server):
    server.routes |= {"/": finite("\na", "\n#EXT-X-GAP\nb", "\nc"), "/a": packed(300), "/c": packed(500)}
    with hearing(server.url) as heard:
        heard.end()
    assert (heard.pitches(), "/b" in downloads(server), heard.inlet.errors) == ([300, 500], False, 0)


def test_a_stream_whose_segments_all_fail_says_why_and_tries_another_variant(server):
    master = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=70000\nlow\n#EXT-X-STREAM-INF:BANDWIDTH=90000\nhigh"
    server.routes |= {"/": master, "/low": finite(*["\nabsent"] * 9), "/high": finite("\na"), "/a": packed(300)}
    with hearing(server.url) as heard:
        heard.end()
    assert ("404" in heard.faults[0], heard.pitches()) == (True, [300])


@pytest.mark.parametrize("expires", ["playlist", "segments", "quietly"])
def test_an_expired_token_is_renewed_from_the_master_with_no_outage(expires, server, tmp_path):
    routes, began = segmented(tmp_path), time.monotonic()
    tokens = iter(range(1, 99))

    def is_expired(request):
        return request.target.endswith("?t=1") and time.monotonic() > began + 1.5

    def playlist(request):
        if expires == "playlist" and is_expired(request):
            return request.head("HTTP/1.0 403 Forbidden")
        last = 2 if request.target.endswith("?t=1") and (expires == "quietly" or not is_expired(request)) else 4
        query = "?" + request.target.partition("?")[2]
        return request.file(re.sub(r"list\d", rf"\g<0>{query}", window(last - 2, last, target=2)).encode())

    def segment(request):
        return status(403)(request) if is_expired(request) else request.file(routes[request.target.partition("?")[0]])

    server.routes |= dict.fromkeys(routes, segment) | {"/live": playlist, "/entry": redirect("/master")}
    server.routes["/master"] = lambda request: request.file(b"#EXT-X-STREAM-INF:BANDWIDTH=1\nlive?t=%d" % next(tokens))
    with hearing(f"{server.url}/entry") as heard:
        heard.seconds(9.5)
    assert (heard.pitches(), heard.faults, heard.inlet.errors) == (PITCHES[:5], [], 0)


def test_a_temporary_redirect_is_followed_afresh_and_is_the_base_of_segments(server):
    server.routes["/live"] = in_turn(redirect("/a//edge/x"), redirect("/b/x"))
    server.routes |= {"/a//edge/x": window(0, 0), "/a//edge/list0": packed(300)}
    server.routes |= {"/b/x": window(0, 1), "/b/list1": packed(500)}
    with hearing(f"{server.url}/live") as heard:
        heard.seconds(3.5)
    assert (heard.pitches(), heard.faults) == ([300, 500], [])


def test_reloads_wait_a_target_duration_or_half_of_one_and_share_a_connection(tmp_path):
    context, ca_file = server_tls(tmp_path)
    routes = segmented(tmp_path) | {"/live": in_turn(window(0, 2, 2), window(0, 2, 2), window(1, 3, 2))}
    with Server(routes, tls=context) as server, hearing(f"{server.url}/live", ca_file=ca_file):
        eventually(lambda: downloads(server)["/live"] > 3)
    times = [request.time for request in server.requests if request.target == "/live"]
    waits = [later - earlier for earlier, later in pairwise(times)]
    assert all(wait > least - 0.2 for wait, least in zip(waits, (2, 1, 2), strict=False))
    assert len({request.client for request in server.requests}) == 1


@pytest.mark.parametrize(
    ("renditions", "chosen"),
    [
        (["DEFAULT=YES", 'DEFAULT=NO,URI="commentary"'], "variant"),
        (['URI="other"', 'DEFAULT=YES,URI="main"'], "main"),
        (['URI="described",CHARACTERISTICS="public.accessibility.describes-video"', 'URI="main"'], "main"),
        (['URI="commentary"', 'NAME="main"'], "variant"),
    ],
)
def test_the_default_rendition_of_the_cheapest_good_variant_is_chosen(renditions, chosen):
    lines = ['#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="low",DEFAULT=YES,URI="thin"']
    lines += [f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",{rendition}' for rendition in renditions]
    lines += ['#EXT-X-STREAM-INF:BANDWIDTH=65000,CODECS="avc1.4d401e"', "mute"]
    lines += ['#EXT-X-STREAM-INF:BANDWIDTH=32000,AUDIO="low"', "low", '#EXT-X-STREAM-INF:BANDWIDTH=96000,AUDIO="a"']
    assert parse_master("\n".join([*lines, "variant"]).encode())[0] == chosen


def encrypted(data, key, iv):
    padding = 16 - len(data) % 16
    return Cipher(algorithms.AES(key), modes.CBC(iv)).encryptor().update(data + bytes([padding]) * padding)


def test_aes128_with_keys_that_change(server):
    first, second = bytes(range(16)), bytes(range(1, 17))
    server.routes["/"] = finite(
        '\n#EXT-X-MEDIA-SEQUENCE:7\n#EXT-X-KEY:METHOD=AES-128,URI="k1"\na',
        "\nb",
        f'\n#EXT-X-KEY:METHOD=AES-128,URI="k2",IV=0x{first.hex()}\nc',
        "\n#EXT-X-KEY:METHOD=NONE\nd",
    )
    server.routes |= {"/k1": first, "/k2": second, "/c": encrypted(id3(TIT2="C") + packed(500), second, first)}
    server.routes |= {"/a": encrypted(id3(TIT2="A") + packed(300), first, (7).to_bytes(16)), "/d": packed(600)}
    server.routes["/b"] = encrypted(id3(TIT2="B") + packed(400), first, (8).to_bytes(16))
    with hearing(server.url) as heard:
        heard.end()
    assert (heard.pitches(), heard.titles(), downloads(server)["/k1"]) == (PITCHES[:4], ["A", "B", "C"], 1)


def test_drm_is_named(server):
    server.routes["/"] = finite('\n#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://k"\na')
    with hearing(server.url) as heard:
        assert "DRM" in heard.fault()


def with_timed_id3(hertz, tag):
    """MPEG-TS with a track of ID3 tags, which FFmpeg knows by its descriptor."""
    audio = encode(tone(hertz, 2, 48000), 48000, form="mpegts", codec="aac")
    streams = b"\x0f\xe1\x00\xf0\x00" + b"\x15\xe1\x02\xf0\x0f\x26\x0d\xff\xffID3 \xffID3 \x00\x0f"
    table = b"\x02\xb0" + bytes([13 + len(streams)]) + b"\x00\x01\xc1\x00\x00\xe1\x00\xf0\x00" + streams
    checksum = 0xFFFFFFFF
    for byte in table:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1 ^ (0x04C11DB7 if checksum >> 31 else 0)) & 0xFFFFFFFF
    program_map = (b"\x47\x50\x00\x10\x00" + table + checksum.to_bytes(4)).ljust(188, b"\xff")
    payload = b"\x00\x00\x01\xbd" + (len(tag) + 8).to_bytes(2) + b"\x84\x80\x05\x21\x00\x01\x00\x01" + tag
    metadata = b"\x47\x41\x02\x30" + bytes([183 - len(payload), 0]).ljust(184 - len(payload), b"\xff") + payload
    packets = [audio[start : start + 188] for start in range(0, len(audio), 188)]
    return b"".join(program_map + metadata if packet[1:3] == b"\x50\x00" else packet for packet in packets)


def with_event_message(hertz, tag):
    fragments = encode(
        tone(hertz, 2, 48000), 48000, form="mp4", codec="aac", options={"movflags": "empty_moov+default_base_moof"}
    )
    box = b"emsg\x01\0\0\0" + struct.pack(">IQII", 1000, 0, 0, 0) + b"https://aomedia.org/emsg/ID3\0\0" + tag
    at = fragments.index(b"moof") - 4
    return fragments[:at] + (len(box) + 4).to_bytes(4) + box + fragments[at:]


@pytest.mark.parametrize(
    "tagged",
    [lambda hertz, tag: id3() + tag + packed(hertz), with_timed_id3, with_event_message],
    ids=["packed", *FORMATS],
)
def test_a_tags_title_holds_until_the_next_or_a_discontinuity(tagged, server):
    server.routes["/"] = finite("no desc\na", "\nb", "\nc", "\n#EXT-X-DISCONTINUITY\nb")
    server.routes |= {"/a": tagged(300, id3(TPE1="Zoë", TIT2="One")), "/b": tagged(400, id3())}
    server.routes["/c"] = tagged(500, id3(TIT2="Two"))
    with hearing(server.url) as heard:
        heard.end()
    assert Counter(hop.title for hop in heard.hops) == pytest.approx({"Zoë - One": 8, "Two": 4, None: 4}, abs=1)


def test_titles_in_the_playlist_and_cover_art_in_the_segments(server):
    server.routes["/"] = finite("A - One, Two\na", 'title="Three",artist="B",url="song_spot=\\"M\\""\na', "\na")
    server.routes["/a"] = id3() + id3(picture_bytes=2_000_000) + packed(300)
    with hearing(server.url) as heard:
        heard.end()
    assert (heard.titles(), len(heard.hops)) == (["A - One, Two", "B - Three", None], 12)


def test_a_server_that_starts_counting_again_is_followed(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/live.m3u8": window(4, 5)}
    with hearing(f"{server.url}/live.m3u8") as heard:
        heard.seconds(3)
        server.routes["/live.m3u8"] = window(0, 1)
        eventually(lambda: 400 in heard.pitches())


def test_two_finite_streams_in_a_playlist(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/both": "/list.m3u8\n/list.m3u8?again"}
    with hearing(f"{server.url}/both") as heard:
        heard.end()
    assert heard.pitches() == 2 * PITCHES


def test_a_restart_is_told_from_a_stale_copy_by_the_segments_names(server):
    restarted = window(1, 3).replace("list", "new")
    server.routes["/"] = in_turn(window(2, 4), window(1, 3), restarted)
    server.routes |= {f"/list{n}": packed(300) for n in range(5)} | {f"/new{n}": packed(500) for n in range(4)}
    with hearing(server.url) as heard:
        heard.seconds(11.5)
    assert (heard.pitches(), heard.faults, downloads(server)["/list3"]) == ([300, 500], [], 1)


def test_a_live_segment_that_trickles_is_given_up_once(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/live": window(0, 2)}
    server.routes["/list1"] = lambda request: (request.head(), request.trickle(bytes(99_999), 100))
    with hearing(f"{server.url}/live") as heard:
        heard.seconds(3.5)
    assert (heard.pitches()[-1], heard.faults, downloads(server)["/list1"]) == (500, [], 1)


def test_icy_headers_on_playlists_and_segments(server):
    server.routes["/"] = lambda request: request.file(finite("\na").encode(), icy_name="a")
    server.routes["/a"] = lambda request: request.file(packed(300), icy_name="a")
    with hearing(server.url) as heard:
        heard.end()
    assert (heard.pitches(), heard.faults) == ([300], [])


def test_odd_numbers_that_a_listener_does_not_need():
    assert parse_master(b"#EXT-X-STREAM-INF:PROGRAM-ID=a,BANDWIDTH=1,FRAME-RATE=30000/1001\nx") == ["x"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_end_of_a_long_live_playlist_is_kept(newline):
    text = window(7, 3000, target=5)
    for number in (9, 500, 2990):
        tags = f'#EXT-X-KEY:METHOD=AES-128,URI="key{number}"\n#EXT-X-MAP:URI="init{number}"'
        text = text.replace(f"list{number}\n", f"list{number}\n{tags}\n")
    live, whole = (parse_media((text + end).replace("\n", newline).encode(), "") for end in ("", "#EXT-X-ENDLIST"))
    assert (live.segments, live.target_seconds, len(whole.segments)) == (whole.segments[-64:], 5, 2994)


def test_a_master_of_very_many_renditions():
    entry = b'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",URI="r"\n#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="a"\nx\n'
    assert parse_master(40_000 * entry) == ["r"]
