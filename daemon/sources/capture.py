"""The child process that owns one sound device and writes its samples to standard output as msgpack maps.

PortAudio sees new devices only after a restart that stops all its streams, and a vanished device can hang or abort it.
A process for each device keeps those troubles from the other streams.
"""

import os
import queue
import sys
from contextlib import suppress
from typing import Any

import msgpack

from ...audio.devices import find_device, portaudio
from ...errors import AudioError, GenredError

_BLOCK_SECONDS = 0.025
_MOST_QUEUED = 200
_PATIENCE_SECONDS = 4.0


class Capture:
    """The callback only copies and queues. Whatever goes wrong in it is counted, since nothing else would see it."""

    def __init__(self) -> None:
        self.blocks: queue.Queue[bytes] = queue.Queue(_MOST_QUEUED)
        self.errors = 0
        self.dropped_samples = 0

    def callback(self, data: Any, samples: int, _time: object, status: Any) -> None:
        try:
            self.errors += bool(status.input_overflow)
            self.blocks.put_nowait(bytes(data))
        except Exception:
            self.errors += 1
            self.dropped_samples += samples


def _send(**message: object) -> None:
    sys.stdout.buffer.write(msgpack.packb(message))
    sys.stdout.buffer.flush()


def _record(name: str, channel: int) -> None:
    sounddevice = portaudio()
    device = find_device(name)
    if channel > device.channels:
        raise AudioError(f"there is no channel {channel}: {device.name} has {device.channels}")
    capture = Capture()
    wanted = max(channel, min(device.channels, 2))
    # Some interfaces open only with all their channels.
    for channels in dict.fromkeys((wanted, device.channels)):
        try:
            stream = sounddevice.RawInputStream(
                device=device.index,
                samplerate=device.rate,
                channels=channels,
                dtype="float32",
                blocksize=round(_BLOCK_SECONDS * device.rate),
                callback=capture.callback,
            )
            stream.start()
            break
        except sounddevice.PortAudioError as error:
            refusal = error
    else:
        raise AudioError(f"cannot open {device.name}: {refusal.args[0]}")
    while True:
        try:
            block = capture.blocks.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            raise AudioError(f"{device.name} stopped giving audio") from None
        dropped = capture.dropped_samples / device.rate
        _send(samples=block, rate=device.rate, channels=channels, errors=capture.errors, dropped=dropped)


def main() -> None:
    with suppress(BrokenPipeError):
        try:
            _record(sys.argv[1], int(sys.argv[2]))
        except GenredError as error:
            _send(fault=str(error), passing=isinstance(error, AudioError))
    os._exit(0)  # closing a stream whose device is gone can hang


if __name__ == "__main__":
    main()
