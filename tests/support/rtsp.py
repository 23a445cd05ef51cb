"""Cameras on loopback: GStreamer's RTSP server, and a scripted one for what that cannot be made to do."""

import json
import socketserver
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from .needs import absent
from .processes import running
from .sound import tone

_SERVER = ["/usr/bin/python3", "-I", str(Path(__file__).with_name("rtsp_server.py"))]
SINE = "audiotestsrc is-live=true freq=440 volume=0.3 ! audioconvert"
MULAW = f"{SINE} ! mulawenc ! rtppcmupay"


@cache
def _is_installed():
    with suppress(FileNotFoundError):
        return subprocess.run([*_SERVER, "--check"], capture_output=True).returncode == 0


@contextmanager
def camera(audio=MULAW, port=0, **settings):
    """It has a video track, and an audio track made by the pipeline `audio`. See rtsp_server.py for the settings."""
    if not _is_installed():
        absent("GStreamer's RTSP server or one of its plugins is not installed; .ci/run lists the packages")
    with running(_SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        with process.stdin:
            json.dump({"audio": audio, "port": port, **settings}, process.stdin)
        port = int(process.stdout.readline())

        def stop():
            """Returns the requests that it got."""
            process.kill()
            return [json.loads(line) for line in process.stdout]

        def methods():
            """Those of its requests, each as it arrives."""
            return (json.loads(line)["method"] for line in process.stdout)

        yield SimpleNamespace(port=port, url=f"rtsp://127.0.0.1:{port}/live", stop=stop, methods=methods)


def response(status=200, body="", **headers):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
    return f"RTSP/1.0 {status} Words\r\n{''.join(lines)}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def interleaved(data, channel=0):
    return struct.pack(">cBH", b"$", channel, len(data)) + data


def rtp(sequence, payload, *, timestamp=0, flags=0x80, kind=96, channel=0):
    return interleaved(struct.pack(">BBHII", flags, kind, sequence % 2**16, timestamp, 1) + payload, channel)


def linear(hertz=440):
    """A tenth of a second, as L16/16000."""
    return (tone(hertz, 0.1) * 32767).astype(">i2").tobytes()


def description(*lines):
    return response(body="\r\n".join(["v=0", *lines, ""]))


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while start := self.rfile.readline().decode().split():
                lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                headers = dict(line.split(": ", 1) for line in lines)
                request = SimpleNamespace(method=start[0], url=start[1], headers=headers)
                self.server.requests.append(request)
                answer = self.server.answers.get(request.method, b"")
                self.wfile.write(answer := answer(request) if callable(answer) else answer)
                if b"Connection: close" in answer:
                    return


class Scripted(socketserver.ThreadingTCPServer):
    """Answers each method with the given bytes, or with what a function makes of the request."""

    daemon_threads = True

    def __init__(self, tls=None, **answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"rtsp{'s' if tls else ''}://127.0.0.1:{self.server_address[1]}/live"
        self.requests = []
        self.answers = {
            "OPTIONS": response(),
            "DESCRIBE": description("m=audio 0 RTP/AVP 96", "a=rtpmap:96 L16/16000"),
            "SETUP": response(Session="7"),
            "PLAY": response() + b"".join(rtp(number, linear()) for number in range(20)),
        } | answers
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
