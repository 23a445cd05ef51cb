"""Stands in for sounddevice, with hardware that PulseAudio cannot imitate.

An eight-channel interface opens only at 48 kHz with all its channels. Channel n carries a tone of n hundred Hz.
"""

import threading
import time
from types import SimpleNamespace

import numpy as np

default = SimpleNamespace(device=(1, 0))


class PortAudioError(Exception):
    pass


def query_devices():
    output = {"name": "Speaker", "max_input_channels": 0, "default_samplerate": 48000.0}
    return [output, output | {"name": "Studio USB (hw:1,0)", "max_input_channels": 8}]


class RawInputStream:
    def __init__(self, *, device, samplerate, channels, dtype, blocksize, callback):
        if (device, samplerate, channels) != (1, 48000, 8):
            raise PortAudioError("Invalid sample rate or number of channels")
        self._blocksize, self._callback = blocksize, callback

    def start(self):
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        for number in range(10_000):
            times = (number * self._blocksize + np.arange(self._blocksize)) / 48000
            block = (0.3 * np.sin(2 * np.pi * np.outer(times, np.arange(100, 900, 100)))).astype(np.float32)
            # One overflow, and one block that makes the callback raise.
            self._callback(
                None if number == 30 else block, self._blocksize, None, SimpleNamespace(input_overflow=number == 10)
            )
            time.sleep(0.005)
