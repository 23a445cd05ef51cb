"""The sound devices that this process has open, so that streams on one card share it.

ALSA opens a card only once, and PortAudio leaves a busy card out of its list. So a name is looked up among the devices
that are listed now and those that were listed when they were opened here.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from ...audio.devices import Device, find_device
from ...errors import AudioError
from ..inlet import Inlet
from .capture_process import Block, CaptureProcess, Subscription

# Listing opens every card for a moment, so one stream at a time may list and open.
_opening = threading.Lock()
# Each open device's process, with every name that leads to that device.
_names: dict[CaptureProcess, list[Device]] = {}


@contextmanager
def subscribe(name: str, channel: int, inlet: Inlet) -> Iterator[Iterator[Block]]:
    """Blocks with at least `channel` channels. The device is closed when its last stream leaves."""
    subscription = Subscription()
    with ExitStack() as holds, inlet.interrupted_by(subscription.cancel):
        while not _opening.acquire(timeout=0.05):
            inlet.require_open()
        try:
            _attach(subscription, name, channel, inlet, holds)
        finally:
            _opening.release()
        yield subscription.blocks()


def _attach(subscription: Subscription, name: str, channel: int, inlet: Inlet, holds: ExitStack) -> None:
    with ExitStack() as meanwhile:
        # A card that closed during the listing would be in neither list.
        for process in list(_names):
            if not meanwhile.enter_context(process.held()):
                process.wait()
                del _names[process]
        meanwhile.enter_context((fresh := CaptureProcess()).held())
        meanwhile.enter_context(inlet.interrupted_by(fresh.kill))
        present = fresh.list_devices()
        known = _known_devices(present)
        device = find_device(name, known)
        if channel > device.channels:
            raise AudioError(f"there is no channel {channel}: {device.name} has {device.channels}")
        for process, names in _names.items():
            if channel <= process.channels and any(map(device.is_same_as, names)):
                holds.enter_context(process.feeding(subscription))
                return
        # Indices change from one listing to the next.
        if not (listed := next((each for each in present if each.name == device.name), None)):
            raise AudioError(f"another stream has opened {device.name} without channel {channel}; restart genred")
        holds.enter_context(fresh.feeding(subscription))
        fresh.open(listed, channel)
        _names[fresh] = [each for each in known if each.is_same_as(device)]


def _known_devices(present: list[Device]) -> list[Device]:
    known = {device.name: device for names in _names.values() for device in names}
    # While the default device is busy, PortAudio calls another one the default.
    has_default = any(device.is_default for device in known.values())
    for device in present:
        known.setdefault(device.name, replace(device, is_default=device.is_default and not has_default))
    return list(known.values())
