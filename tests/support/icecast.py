"""A real Icecast server on loopback, and sources that feed it in real time."""

import base64
import os
import socket
import subprocess
import tempfile
import threading
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path

from .needs import program
from .processes import accepts, eventually, free_port, running

_CONFIG = """<icecast>
<hostname>127.0.0.1</hostname>
<limits><clients>5000</clients><sources>100</sources><burst-size>{burst}</burst-size>
<source-timeout>60</source-timeout></limits>
<authentication><source-password>feed</source-password></authentication>
<listen-socket><port>{port}</port><bind-address>127.0.0.1</bind-address></listen-socket>
<paths><logdir>{folder}</logdir><webroot>{folder}</webroot><adminroot>{folder}</adminroot></paths>
<logging><accesslog>access</accesslog><errorlog>error</errorlog><loglevel>1</loglevel></logging>
<security><chroot>0</chroot>{owner}</security>
</icecast>"""
_LOGIN = "Basic " + base64.b64encode(b"source:feed").decode()


class Icecast(ExitStack):
    def __init__(self, burst=16_000):
        super().__init__()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o777)
        owner = "<changeowner><user>nobody</user><group>nogroup</group></changeowner>" * (os.geteuid() == 0)
        self._config = folder / "icecast.xml"
        self._config.write_text(_CONFIG.format(port=self.port, folder=folder, owner=owner, burst=burst))
        self._closing = threading.Event()
        self.callback(self._closing.set)

    def start(self):
        command = [program("icecast2"), "-c", self._config]
        self.process = self.enter_context(running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        eventually(lambda: accepts(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def connect_source(self, mount, content_type):
        source = self.enter_context(socket.create_connection(("127.0.0.1", self.port)))
        source.sendall(
            f"PUT /{mount} HTTP/1.0\r\nAuthorization: {_LOGIN}\r\nContent-Type: {content_type}\r\n\r\n".encode()
        )
        assert b" 200 " in source.recv(1000)
        return source

    def feed(self, mount, content_type, pieces):
        """Send (bytes, seconds) pieces round and round, until the server dies."""
        source = self.connect_source(mount, content_type)

        def send():
            with suppress(OSError):
                for data, seconds in cycle(pieces):
                    step = round(len(data) / seconds / 10)
                    for start in range(0, len(data), step):
                        source.sendall(data[start : start + step])
                        if self._closing.wait(0.1):
                            return

        threading.Thread(target=send, daemon=True).start()

    def set_title(self, mount, title):
        query = urllib.parse.urlencode({"mount": f"/{mount}", "mode": "updinfo", "song": title})
        urllib.request.urlopen(
            urllib.request.Request(f"{self.url}/admin/metadata?{query}", headers={"Authorization": _LOGIN})
        ).close()
