import time
from collections import Counter

import av
import numpy as np
import pytest

from support.processes import eventually
from support.sound import tone
from support.sources import hearing

PITCHES = [300, 400, 500, 600, 700, 800]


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


def test_a_live_stream_starts_near_its_edge_and_is_waited_for_three_segments(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/live.m3u8": window(0, 5, target=10)}
    with hearing(f"{server.url}/live.m3u8") as heard:
        heard.seconds(5)
    assert (heard.pitches(), heard.inlet.patience, heard.inlet.dropped) == (PITCHES[3:], 30, 0)
    assert max(hop.time for hop in heard.hops) <= time.time()


def test_a_missing_segment_is_passed_over(server, tmp_path):
    server.routes |= segmented(tmp_path)
    del server.routes["/list2"]
    with hearing(f"{server.url}/list.m3u8") as heard:
        heard.end()
    assert heard.pitches() == [300, 400, 600, 700, 800]


def test_a_server_that_starts_counting_again_is_followed(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/live.m3u8": window(4, 5)}
    with hearing(f"{server.url}/live.m3u8") as heard:
        heard.seconds(3)
        server.routes["/live.m3u8"] = window(0, 1)
        eventually(lambda: 400 in heard.pitches())


def test_encryption_is_named(server):
    server.routes["/"] = '#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-KEY:METHOD=AES-128,URI="k"\n#EXTINF:2,\na'
    with hearing(server.url) as heard:
        assert "encrypted" in heard.fault()


def test_two_finite_streams_in_a_playlist(server, tmp_path):
    server.routes |= segmented(tmp_path) | {"/both": "/list.m3u8\n/list.m3u8?again"}
    with hearing(f"{server.url}/both") as heard:
        heard.end()
    assert heard.pitches() == 2 * PITCHES
