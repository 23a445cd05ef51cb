"""Sound input devices."""

from dataclasses import dataclass
from typing import Any

from ..errors import AudioError, GenredError


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    channels: int
    rate: float
    is_default: bool


def portaudio() -> Any:
    """The sounddevice module, which cannot be imported without PortAudio."""
    try:
        import sounddevice
    except OSError:
        raise GenredError(
            "microphones need the PortAudio library; install it (Debian and Ubuntu: sudo apt install libportaudio2)"
        ) from None
    return sounddevice


def input_devices() -> list[Device]:
    sounddevice = portaudio()
    default = sounddevice.default.device[0]
    return [
        Device(index, device["name"], device["max_input_channels"], device["default_samplerate"], index == default)
        for index, device in enumerate(sounddevice.query_devices())
        if device["max_input_channels"] > 0
    ]


def find_device(name: str) -> Device:
    """The device whose name is or contains `name`, in any letter case; the default one if `name` is empty."""
    devices = input_devices()
    wanted = name.casefold()
    if name:
        found = [device for device in devices if device.name.casefold() == wanted][:1]
        found = found or [device for device in devices if wanted in device.name.casefold()]
    else:
        found = [device for device in devices if device.is_default]
    if not found:
        missing = f"no input device is named {name!r}" if name else "there is no default input device"
        raise AudioError(f"{missing}; `genred devices` lists those present")
    if len({device.name for device in found}) > 1:
        raise AudioError(f"{name!r} matches {' and '.join(device.name for device in found)}; give more of the name")
    return found[0]
