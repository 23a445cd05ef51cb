"""The child process that owns one sound device and writes its samples to standard output as msgpack maps.

PortAudio sees new devices only after a restart that stops all its streams, and a vanished device can hang or abort it.
A process for each device keeps those troubles from the other streams.

It sends the list of devices, then reads one line: the index of the device to open, and the highest channel needed.
"""

import os
import queue
import re
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import asdict, replace
from glob import glob
from typing import Any

import msgpack

from ...audio.devices import Device, input_devices, portaudio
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


def _open(device: Device, channel_counts: Iterable[int], capture: Capture) -> tuple[Any, int]:
    """A stream, with the first of these numbers of channels that the device takes."""
    sounddevice = portaudio()
    for channels in dict.fromkeys(channel_counts):
        try:
            return sounddevice.RawInputStream(
                device=device.index,
                samplerate=device.rate,
                channels=channels,
                dtype="float32",
                blocksize=round(_BLOCK_SECONDS * device.rate),
                callback=capture.callback,
            ), channels
        except sounddevice.PortAudioError as error:
            refusal = error
    raise AudioError(f"cannot open {device.name}: {refusal.args[0]}")


def _with_hardware(device: Device, devices: list[Device]) -> Device:
    """ALSA's `default` may be another name for a card. Opening it shows which, by the /dev/snd file that it takes."""
    if not device.is_default or device.hardware or not any(other.hardware for other in devices):
        return device
    with suppress(AudioError), closing(_open(device, (1, 2, device.channels), Capture())[0]):
        files = [os.path.realpath(path) for path in glob("/proc/self/fd/*")]
        held = {f"hw:{found[1]},{found[2]}" for file in files if (found := re.search(r"/pcmC(\d+)D(\d+)c$", file))}
        for card in devices:
            if card.hardware in held:
                return replace(device, hardware=card.hardware, channels=min(device.channels, card.channels))
    return device


def _record(device: Device, channel: int) -> None:
    capture = Capture()
    enough = max(channel, min(device.channels, 2))
    # A card opens only once, so it gets all its channels: a later stream may want any. A sound server such as
    # PulseAudio claims dozens of channels that are only upmixed, so it gets few, unless it refuses that.
    counts = (device.channels, enough) if device.hardware else (enough, device.channels)
    stream, channels = _open(device, counts, capture)
    try:
        stream.start()
    except portaudio().PortAudioError as error:
        raise AudioError(f"cannot start {device.name}: {error.args[0]}") from None
    _send(channels=channels)
    while True:
        try:
            block = capture.blocks.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            raise AudioError(f"{device.name} stopped giving audio") from None
        dropped = capture.dropped_samples / device.rate
        _send(samples=block, errors=capture.errors, dropped=dropped)


def main() -> None:
    with suppress(BrokenPipeError):
        try:
            devices = input_devices()
            listed = {device.index: _with_hardware(device, devices) for device in devices}
            _send(devices=[asdict(device) for device in listed.values()])
            if line := sys.stdin.readline():
                index, channel = map(int, line.split())
                _record(listed[index], channel)
        except GenredError as error:
            _send(fault=str(error), transient=isinstance(error, AudioError))
    os._exit(0)  # closing a stream whose device is gone can hang


if __name__ == "__main__":
    main()
