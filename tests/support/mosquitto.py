"""A real Mosquitto broker on loopback, and what a client of it sees."""

import os
import pwd
import subprocess
from contextlib import ExitStack, contextmanager

from paho.mqtt.client import CallbackAPIVersion, Client

from .needs import program
from .processes import accepts, eventually, free_port, running


class Broker(ExitStack):
    def __init__(self, folder, extra=""):
        super().__init__()
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        user = pwd.getpwuid(os.getuid()).pw_name
        self._config.write_text(
            f"user {user}\nper_listener_settings true\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n{extra}"
        )

    def start(self):
        self.process = self.enter_context(
            running([program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        )
        eventually(lambda: accepts(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def client(self):
        """Its `topics` has each topic's latest payload, and its `log` every message."""
        client = Client(CallbackAPIVersion.VERSION2)
        client.topics, client.log = {}, []

        def on_message(_client, _data, message):
            client.log.append(message.topic)
            client.topics = {k: v for k, v in (client.topics | {message.topic: message.payload.decode()}).items() if v}

        client.on_message = on_message
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            yield client
        finally:
            client.disconnect()
            client.loop_stop()
