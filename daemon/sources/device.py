"""Microphones and other sound devices."""

import os
import select
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgpack
import numpy as np

from ...audio.decode import pick_channel
from ...audio.hops import HopCutter
from ...errors import GenredError
from ..inlet import Inlet
from ..settings import SourceSettings
from .retry import SourceError, keep_trying

_LONGEST_DELAY = 5.0
_HUNG_SECONDS = 15.0


def play_device(source: SourceSettings, inlet: Inlet) -> None:
    inlet.live = True
    keep_trying(partial(_capture, source, inlet), inlet, longest_delay=_LONGEST_DELAY)


def _capture(source: SourceSettings, inlet: Inlet) -> bool:
    command = [
        sys.executable,
        "-P",
        "-m",
        f"{__package__}.capture",
        source.location[len("mic:") :],
        str(source.channel or 0),
    ]
    # Its own session keeps Ctrl-C from reaching it first, and ALSA's chatter on stderr helps nobody.
    child = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    with child:
        try:
            with inlet.interrupted_by(child.kill):
                assert child.stdout
                _forward(_messages(child.stdout.fileno()), source, inlet)
        finally:
            child.kill()
    raise SourceError("the device went away")


def _messages(descriptor: int) -> Iterator[dict[str, Any]]:
    unpacker = msgpack.Unpacker()
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)
    while poller.poll(_HUNG_SECONDS * 1000) and (data := os.read(descriptor, 1 << 16)):
        unpacker.feed(data)
        yield from unpacker


def _forward(messages: Iterator[dict[str, Any]], source: SourceSettings, inlet: Inlet) -> None:
    cutter = HopCutter()
    errors, dropped = 0, 0.0
    for message in messages:
        if "fault" in message:
            raise (SourceError if message["passing"] else GenredError)(message["fault"])
        inlet.errors += message["errors"] - errors
        if message["dropped"] > dropped:
            inlet.mark_gap(dropped=message["dropped"] - dropped)
        errors, dropped = message["errors"], message["dropped"]
        block = np.frombuffer(message["samples"], np.float32).reshape(-1, message["channels"]).T
        if len(hops := cutter.feed(pick_channel(block, source.channel), message["rate"])):
            inlet.put(hops)
