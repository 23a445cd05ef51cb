"""Files, named pipes and standard input. They wait for the engine and never drop audio."""

import os
import select
import stat
from functools import partial
from pathlib import Path

from ...audio.container import Readable, open_file
from ...audio.decode import require_usable
from ...errors import AudioError
from ..inlet import Inlet
from ..settings import SourceSettings
from .playback import Playback
from .playlists import parse_playlist, read_start
from .retry import SourceError, keep_trying

_POLL_MS = 250
_LONGEST_DELAY = 1.0


class _Pipe:
    """Waits in short steps, so that a stream that is removed lets go of its pipe."""

    def __init__(self, descriptor: int, inlet: Inlet) -> None:
        self._descriptor = descriptor
        self._inlet = inlet
        self._poller = select.poll()
        self._poller.register(descriptor, select.POLLIN)

    def read(self, size: int, /) -> bytes:
        while not self._poller.poll(_POLL_MS):
            self._inlet.require_open()
        return os.read(self._descriptor, size)


def play_stdin(source: SourceSettings, inlet: Inlet) -> None:
    _play_pipe(0, source, inlet)


def _play_pipe(descriptor: int, source: SourceSettings, inlet: Inlet) -> None:
    """A pipe sets its own pace. Each hop goes on at once, unless the source is unpaced and so wants throughput."""
    _play_once(_Pipe(descriptor, inlet), Playback(source, inlet, recorded=not source.paced), inlet)


def play_file(source: SourceSettings, inlet: Inlet) -> None:
    # A named pipe outlives its writers, unlike the one that a shell makes for <(command).
    if _is_named_pipe(source.location) or (source.endless and not os.path.exists(source.location)):
        keep_trying(partial(_attempt, source, inlet), inlet, longest_delay=_LONGEST_DELAY)
        return
    with open_file(Path(source.location)) as file:
        if not file.seekable():
            _play_pipe(file.fileno(), source, inlet)
            return
        start, is_text = (b"", False) if source.pcm else read_start(file)
        if not is_text:
            _play_once(file, Playback(source, inlet, recorded=True, skip_hops=inlet.heard_before), inlet)
            return
    from .network import play_addresses

    play_addresses(_addresses(start), source, inlet)


def _addresses(playlist: bytes) -> list[str]:
    """The stations in a playlist file, as a browser saves one."""
    try:
        addresses = [entry for entry in parse_playlist(playlist) if entry.lower().startswith(("http://", "https://"))]
    except SourceError:
        addresses = []
    if not addresses:
        raise AudioError("it is text: not audio, nor a playlist of http(s) addresses")
    return addresses


def _is_named_pipe(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode) and not path.startswith(("/dev/", "/proc/"))


def _attempt(source: SourceSettings, inlet: Inlet) -> bool:
    try:
        if not _is_named_pipe(source.location):
            os.stat(source.location)
            play_file(source, inlet)
            return True
        descriptor = os.open(source.location, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise SourceError(f"cannot open it: {error.strerror}") from None
    try:
        playback = Playback(source, inlet, recorded=False)
        playback.play(_Pipe(descriptor, inlet))
        playback.finish()
    finally:
        os.close(descriptor)
    raise SourceError("nothing is writing to the pipe")


def _play_once(readable: Readable, playback: Playback, inlet: Inlet) -> None:
    playback.play(readable)
    playback.finish()
    require_usable(playback.decoder, inlet.delivered)
