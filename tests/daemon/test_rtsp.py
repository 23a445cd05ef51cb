import hashlib
import json
import socket
import ssl
import subprocess
import threading
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from genred.daemon.sources.rtsp import connection
from genred.daemon.sources.rtsp.payloads import Format
from genred.daemon.sources.rtsp.rtp import Receiver
from support.processes import daemon, eventually
from support.rtsp import SINE, Scripted, camera, description, interleaved, linear, response, rtp
from support.sound import encode, tone
from support.sources import Heard, hearing

CODECS = {
    "mu-law": "mulawenc ! rtppcmupay",
    "A-law": "alawenc ! rtppcmapay",
    "AAC": "audio/x-raw,rate=16000 ! avenc_aac ! rtpmp4gpay",
    "AAC in fragments": "audio/x-raw,rate=48000,channels=2 ! avenc_aac ! rtpmp4gpay mtu=100",
    "LATM": "audio/x-raw,rate=32000 ! avenc_aac ! rtpmp4apay",
    "LATM in fragments": "audio/x-raw,rate=44100,channels=2 ! avenc_aac ! rtpmp4apay mtu=100",
    "Opus": "opusenc ! rtpopuspay",
    "L8": "audio/x-raw,rate=8000 ! rtpL8pay",
    "L16": "audio/x-raw,rate=44100,channels=2 ! rtpL16pay",
    "L24": "audio/x-raw,rate=48000 ! rtpL24pay",
    "G.722": "avenc_g722 ! rtpg722pay",
    "G.726": "avenc_g726 bitrate=32000 ! rtpg726pay force-aal2=false",
    "MP3": "lamemp3enc ! rtpmpapay",
    "MP2": "avenc_mp2 ! rtpmpapay",
}


def with_login(url, login="viewer:s3cr%40t"):
    return url.replace("://", f"://{login}@")


def purity(hop):
    """The share of a hop's energy that is near 440 Hz. A decoder that is set up wrongly can keep the pitch."""
    power = np.abs(np.fft.rfft(hop.audio)) ** 2
    return power[215:226].sum() / power.sum()


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.file = str(tmp_path / "ca.pem")
    made.cert_pem.write_to_path(made.file)
    return made


def certificate(authority, host):
    return authority.issue_cert(host).private_key_and_cert_chain_pem.bytes().decode()


@pytest.mark.parametrize("codec", CODECS)
def test_codecs(codec):
    with camera(f"{SINE} ! {CODECS[codec]}") as server, hearing(server.url) as heard:
        heard.seconds(1)
    assert (heard.faults, heard.inlet.errors, heard.inlet.live) == ([], 0, True)
    assert purity(heard.hops[1]) > 0.95
    assert heard.hops[1].audio.std() == pytest.approx(0.3 / 2**0.5, rel=0.1)


def test_only_the_audio_is_set_up_and_headers_are_sent():
    headers = (("user-agent", "first"), ("Referer", "hall"), ("User-Agent", "second"))
    with camera() as server, hearing(f"{server.url}?profile=1", headers=headers) as heard:
        heard.seconds(0.5)
        requests = server.stop()
    assert [request["method"] for request in requests] == ["options", "describe", "setup", "play"]
    assert {(request["User-Agent"], request["Referer"]) for request in requests} == {("second", "hall")}


@pytest.mark.parametrize("scheme", ["basic", "digest"])
def test_logins(scheme):
    with camera(**{scheme: ["viewer", "s3cr@t"]}) as server:
        with hearing(with_login(server.url)) as a, hearing(server.url, username="viewer", password="s3cr@t") as b:
            a.seconds(0.5)
            b.seconds(0.5)
        with hearing(with_login(server.url, "viewer:wrong")) as heard:
            assert heard.fault() == "the server refuses the username or password (401)"
        with hearing(server.url) as heard:
            assert "wants a username and password" in heard.fault()


def test_digest_with_sha_256_is_preferred_and_an_expired_nonce_is_renewed():
    nonce, pings = ["first"], []

    def sha(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    def guarded(answer):
        def check(request):
            if request.method == "GET_PARAMETER":
                nonce[0] = "second"
            given = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "")[len("Digest ") :]))
            parts = (nonce[0], given.get("nc", ""), given.get("cnonce", ""), "auth", sha(request.method, request.url))
            if (given.get("response"), given.get("opaque")) == (sha(sha("viewer", "a, b", "s3cr@t"), *parts), "o"):
                pings.append(request.method)
                return answer
            digest = f'Digest realm="a, b", nonce="{nonce[0]}", qop="auth,auth-int", algorithm=SHA-256, opaque="o"'
            return response(401, WWW_Authenticate=f'Basic realm="a", {digest}')

        return check

    with camera_with_short_sessions() as server:
        server.answers = {method: guarded(answer) for method, answer in server.answers.items()}
        with hearing(with_login(server.url)) as heard:
            eventually(lambda: "GET_PARAMETER" in pings)
    assert not heard.faults
    assert not any("viewer" in request.url for request in server.requests)


def test_a_camera_that_hangs_up_after_its_challenge():
    challenge = response(401, WWW_Authenticate='Basic realm="a"', Connection="close")
    with (
        Scripted(OPTIONS=lambda request: response() if "Authorization" in request.headers else challenge) as server,
        hearing(with_login(server.url)) as heard,
    ):
        heard.seconds(1)
    assert not heard.faults


def camera_with_short_sessions():
    """It sends nothing unasked, so the client must keep the session alive in silence too."""
    options = response(Public="DESCRIBE, GET_PARAMETER")
    return Scripted(OPTIONS=options, SETUP=response(Session="7; timeout=1"), GET_PARAMETER=response())


def test_a_keep_alive_that_is_refused_gives_way_to_another_kind():
    with camera_with_short_sessions() as server:
        server.answers["GET_PARAMETER"] = response(501)
        with hearing(server.url):
            eventually(lambda: any(each.method == "OPTIONS" and "Session" in each.headers for each in server.requests))


def test_the_session_outlives_its_timeout():
    with camera(timeout=2) as server, hearing(server.url) as heard:
        heard.seconds(5)
        assert not heard.faults
        assert "get-parameter" in [request["method"] for request in server.stop()]


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps"])
def test_a_daemon_that_stops_tears_its_session_down(scheme, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    with Scripted(tls if scheme == "rtsps" else None) as server:
        with daemon(server.url) as tap:
            tap.ever(kind="prediction")
            tap.process.terminate()
            assert tap.process.wait() == 0
        eventually(lambda: server.requests[-1].method == "TEARDOWN")
    assert [request.headers.get("Session") for request in server.requests[-2:]] == ["7", "7"]


def test_a_real_server_gets_the_teardown_amid_its_packets():
    with camera(digest=["viewer", "s3cr@t"]) as server:
        with hearing(with_login(server.url)) as heard:
            heard.seconds(0.5)
        assert "teardown" in server.methods()


def test_a_lost_camera_is_heard_again():
    with camera() as first, hearing(first.url) as heard:
        heard.seconds(0.5)
        first.stop()
        eventually(lambda: "connection refused" in heard.faults)
        with camera(f"{SINE.replace('440', '600')} ! alawenc ! rtppcmapay", port=first.port):
            eventually(lambda: heard.pitches() == [440, 600])


def test_certificates(authority):
    with camera(certificate=certificate(authority, "127.0.0.1")) as server:
        url = server.url.replace("rtsp", "rtsps")
        with hearing(url, ca_file=authority.file) as heard:
            heard.seconds(0.5)
        with hearing(url) as heard:
            assert "certificate is refused" in heard.fault()
        with hearing(url.replace("127.0.0.1", "localhost"), ca_file=authority.file) as heard:
            assert "Hostname mismatch" in heard.fault()
    with camera(certificate=certificate(authority, "localhost")) as server:
        with hearing(server.url.replace("rtsp", "rtsps"), ca_file=authority.file) as heard:
            assert "IP address mismatch" in heard.fault()
        assert not server.stop()


def test_the_daemon_trusts_the_systems_authorities_and_keeps_the_password_secret(authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    with camera(certificate=certificate(authority, "127.0.0.1"), digest=["viewer", "s3cr@t"]) as server:
        url = with_login(server.url.replace("rtsp", "rtsps"))
        with daemon(f"hall={url}", f"lost={url}s3cr", stderr=subprocess.PIPE, text=True) as tap:
            tap.ever(kind="prediction", stream="hall")
            tap.ever(stream="lost", detail="the server has no stream at this path (404)")
            tap.process.terminate()
            log = tap.process.communicate()[1]
    assert "404" in log
    assert "s3cr" not in log + json.dumps(tap.events)


@pytest.mark.parametrize(
    ("audio", "cause"), [("", "no audio track"), (f"{SINE} ! speexenc ! rtpspeexpay", "codec (SPEEX) is not supported")]
)
def test_a_camera_without_usable_audio(audio, cause):
    with camera(audio) as server, hearing(server.url) as heard:
        assert cause in heard.fault()


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"OPTIONS": b"HTTP/1.1 400 Bad Request\r\n\r\n"}, "does not speak RTSP"),
        ({"OPTIONS": b"R" * 100_000}, "does not speak RTSP"),
        ({"OPTIONS": b"RTSP/1.0 200 OK\r\nContent-Length: 999999999\r\n\r\n"}, "does not speak RTSP"),
        ({"OPTIONS": b""}, "does not answer"),
        ({"DESCRIBE": response(401, WWW_Authenticate="Negotiate")}, "kind of login"),
        ({"DESCRIBE": response(302, Location="/live")}, "redirects too often"),
        ({"DESCRIBE": response(302, Location="file:///song.wav")}, "not a valid rtsp"),
        ({"DESCRIBE": description("m=audio 0 RTP/SAVP 0")}, "SRTP"),
        ({"DESCRIBE": description("m=audio 0 RTP/AVP 18")}, "(G729)"),
        (
            {"DESCRIBE": description("m=audio 0 RTP/AVP 96", "a=rtpmap:96 MP4A-LATM/8000", "a=fmtp:96 config=x")},
            "cannot be decoded",
        ),
        ({"SETUP": response(461)}, "RTP over TCP (461)"),
        ({"PLAY": response()}, "no audio is arriving"),
        ({"PLAY": response() + interleaved(b"\x80\xc9\0\1aaaa\x81\xcb\0\1aaaa", 1)}, "ended"),
    ],
)
def test_faults_name_their_cause(answers, cause, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 1)
    with Scripted(**answers) as server, hearing(with_login(server.url)) as heard:
        assert cause in heard.fault()


def test_a_redirect_takes_no_secret_to_another_server():
    secrets = {"password": "s3cr@t", "headers": (("X-Token", "s3cr"),)}
    with Scripted() as other, Scripted(DESCRIBE=response(302, Location=other.url)) as first:
        with hearing(first.url, **secrets) as heard:
            heard.seconds(1)
        other.answers["DESCRIBE"] = response(401, WWW_Authenticate='Basic realm="a"')
        with hearing(with_login(first.url), **secrets) as heard:
            assert "401" in heard.fault()
    assert "X-Token" in first.requests[0].headers
    assert not any({"Authorization", "X-Token"} & set(request.headers) for request in other.requests)


def test_a_redirect_cannot_leave_tls(authority):
    authority.issue_cert("127.0.0.1").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    with (
        Scripted() as plain,
        Scripted(tls, OPTIONS=response(301, Location=plain.url)) as secure,
        hearing(secure.url, ca_file=authority.file) as heard,
    ):
        assert "from rtsps to rtsp" in heard.fault()
    assert not plain.requests


def test_the_microphones_track_and_one_of_its_channels_are_picked():
    speaker = ["m=audio 0 RTP/AVP 0", "a=sendonly", "a=control:speaker"]
    microphone = ["m=audio 0 RTP/AVP 96", "a=rtpmap:96 L16/16000/2", "a=control:microphone"]
    stereo = (np.column_stack([tone(300, 0.1), tone(500, 0.1)]) * 32767).astype(">i2").tobytes()
    with (
        Scripted(
            DESCRIBE=description("m=video 0 RTP/AVP 26", "a=control:video", *speaker, *microphone),
            SETUP=response(Session="7", Transport="RTP/AVP/TCP;unicast;interleaved=4-5"),
            PLAY=response() + b"".join(rtp(number, stereo, channel=4) for number in range(10)),
        ) as server,
        hearing(f"{server.url}?a=b c", channel=2) as heard,
    ):
        heard.seconds(1)
    assert heard.pitches() == [500]
    assert [each.url for each in server.requests if each.method == "SETUP"] == [f"{server.url}?a=b%20c/microphone"]


def test_odd_packets_are_passed_over_and_loss_shows():
    dressed = b"csrc" + b"\xbe\xde\0\1more" + linear() + b"\0\0\0\4"
    packets = [rtp(65_533 + number, dressed, flags=0xB1) for number in range(5)]
    packets += [interleaved(b"x"), b"OPTIONS * RTSP/1.0\r\nCSeq: 9\r\n\r\n", rtp(2, b"\x40", kind=13)]
    packets += [rtp(number, linear(), timestamp=18 * 1600) for number in range(20, 30)]
    with Scripted(PLAY=response() + b"".join(packets)) as server, hearing(server.url) as heard:
        heard.seconds(1.5)
        eventually(lambda: any(request.headers["CSeq"] == "9" for request in server.requests))
    assert [hop.after_gap and round(hop.after_gap.missing, 2) for hop in heard.hops] == [None, 1.7, None]
    assert min(map(purity, heard.hops)) > 0.9999
    assert (heard.inlet.errors, heard.faults) == (2, [])


def test_g726_in_the_bit_order_of_aal2():
    data = encode(tone(440, 2, 8000), 8000, form="g726", codec="g726", bit_rate=16_000)
    track = description("m=audio 0 RTP/AVP 96", "a=rtpmap:96 AAL2-G726-16/8000")
    with Scripted(DESCRIBE=track, PLAY=response() + rtp(0, data)) as server, hearing(server.url) as heard:
        heard.seconds(1)
    assert purity(heard.hops[1]) > 0.95


def aac_frames(form, tmp_path):
    (path := tmp_path / "tone").write_bytes(encode(tone(440, 2), form=form, codec="aac"))
    with av.open(str(path), format={"latm": "loas", "adts": "aac"}[form]) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def test_latm_with_its_configuration_in_the_stream(tmp_path):
    packets = [rtp(number, frame[3:], kind=0x80 | 96) for number, frame in enumerate(aac_frames("latm", tmp_path))]
    track = description("m=audio 0 RTP/AVP 96", "a=rtpmap:96 MP4A-LATM/90000")
    with Scripted(DESCRIBE=track, PLAY=response() + b"".join(packets)) as server, hearing(server.url) as heard:
        heard.seconds(1.5)
    assert purity(heard.hops[1]) > 0.95


@pytest.mark.parametrize("skipped", [7, 0], ids=["bare", "with ADTS headers"])
def test_several_aac_frames_in_a_packet(skipped, tmp_path):
    frames = [frame[skipped:] for frame in aac_frames("adts", tmp_path)]
    table = b"".join((len(frame) << 3).to_bytes(2) for frame in frames)
    packet = rtp(0, (8 * len(table)).to_bytes(2) + table + b"".join(frames))
    track = description(
        "m=audio 0 RTP/AVP 96", "a=rtpmap:96 MPEG4-GENERIC/16000", "a=fmtp:96 SizeLength=13; config=1408"
    )
    with Scripted(DESCRIBE=track, PLAY=response() + packet) as server, hearing(server.url) as heard:
        heard.seconds(2)
    assert purity(heard.hops[2]) > 0.95


@pytest.mark.parametrize("encoding", ["MPEG4-GENERIC", "MP4A-LATM", "MPA", "OPUS", "G726-24", "L24"])
@given(payloads=st.lists(st.binary(max_size=80), max_size=6), config=st.sampled_from(["", "1", "1408", "400028103fc0"]))
def test_no_payload_raises(encoding, payloads, config):
    receiver = Receiver({96: Format(encoding, 8000, 1, {"config": config})}, Heard().inlet)
    for number, payload in enumerate(payloads):
        assert all(np.ndim(block) == 2 for block, _ in receiver.decode(rtp(number, payload, kind=0x80 | 96)[4:]))


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps"])
def test_a_stop_ends_the_wait_for_a_silent_server(scheme, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 1000)
    before = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with hearing(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}/live") as heard:
            client = listener.accept()[0]
            assert client.recv(10_000)
        with client:
            client.settimeout(20)
            assert not client.recv(10_000)
            eventually(lambda: set(threading.enumerate()) <= before)
    assert (heard.faults, heard.inlet.outcome) == ([], None)
