"""A loopback server that answers as well or as badly as a test asks."""

import socketserver
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from http.client import parse_headers


def get(port, path, data=None, **headers):
    """The status and the text of a loopback server's answer."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
    try:
        with urllib.request.urlopen(request, timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


class Request:
    def __init__(self, handler, target, headers):
        self.target, self.headers = target, headers
        self.time, self.client, self.keeps_alive = time.monotonic(), handler.client_address, False
        self.send = handler.wfile.write
        self.pause = handler.server.closing.wait

    def head(self, status="HTTP/1.0 200 OK", **headers):
        lines = [status, *(f"{name.replace('_', '-')}: {value}" for name, value in headers.items()), "", ""]
        self.send("\r\n".join(lines).encode("latin-1"))

    def file(self, body, **headers):
        self.keeps_alive = True
        self.head("HTTP/1.1 200 OK", Content_Length=len(body), **headers)
        self.send(body)

    def chunk(self, data):
        """An empty one ends the response."""
        self.send(b"%x\r\n%s\r\n" % (len(data), data))

    def live(self, body, **headers):
        """Send `body` at once, and then stay connected in silence."""
        self.head(**headers)
        self.send(body)
        self.pause()

    def trickle(self, body, bytes_a_second, *, chunked=False):
        for start in range(0, len(body), bytes_a_second // 10):
            (self.chunk if chunked else self.send)(body[start : start + bytes_a_second // 10])
            if self.pause(0.1):
                return


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            while len(words := self.rfile.readline().decode().split()) > 1:
                request = Request(self, words[1], parse_headers(self.rfile))
                self.server.requests.append(request)
                answer = self.server.routes.get(request.target.partition("?")[0])
                if answer is None:
                    request.head("HTTP/1.0 404 Not Found")
                elif isinstance(answer, bytes | str):
                    request.file(answer if isinstance(answer, bytes) else answer.encode())
                else:
                    answer(request)
                if not request.keeps_alive:
                    return


def live(body, **headers):
    return lambda request: request.live(body, **headers)


def redirect(location):
    return lambda request: request.head("HTTP/1.0 302 Found", Location=location)


def status(code, **headers):
    return lambda request: request.head(f"HTTP/1.0 {code} No", **headers)


def in_turn(*answers):
    """Each request gets the next answer, and the last one stays."""
    left = list(answers)

    def answer(request):
        chosen = left.pop(0) if len(left) > 1 else left[0]
        return (
            chosen(request)
            if callable(chosen)
            else request.file(chosen if isinstance(chosen, bytes) else chosen.encode())
        )

    return answer


class Server(socketserver.ThreadingTCPServer):
    """`routes` maps a path to a body, or to a function that takes a Request."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, routes=None, *, port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.routes = {} if routes is None else routes
        self.requests, self._faults = [], []
        self.closing = threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        self._faults.append(sys.exception())  # socketserver would only print it

    def __exit__(self, *details):
        self.closing.set()
        self.shutdown()
        super().__exit__(*details)
        if self._faults:
            raise self._faults[0]
