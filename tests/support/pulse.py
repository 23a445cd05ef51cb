"""A private PulseAudio server whose null sink stands in for a room."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from ctypes.util import find_library

from .needs import absent, program
from .processes import eventually, running


class Room(ExitStack):
    def __init__(self):
        super().__init__()
        if not find_library("portaudio"):
            absent("PortAudio is not installed")
        self._folder = self.enter_context(tempfile.TemporaryDirectory())
        self.env = os.environ | {
            "HOME": self._folder,
            "XDG_RUNTIME_DIR": self._folder,
            "PULSE_SERVER": f"unix:{self._folder}/socket",
            "PULSE_SOURCE": "room.monitor",
        }

    def start(self):
        command = [program("pulseaudio"), "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
        command += ["-L", f"module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1"]
        command += ["-L", "module-null-sink sink_name=room norewinds=1"]
        self.server = self.enter_context(running(command, env=self.env, stderr=subprocess.DEVNULL))
        sinks = [program("pactl"), "list", "short", "sinks"]
        eventually(lambda: b"room" in subprocess.run(sinks, env=self.env, capture_output=True).stdout)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def play(self, path):
        return self.enter_context(running([program("paplay"), "-d", "room", path], env=self.env))
