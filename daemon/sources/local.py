"""Files and standard input. They wait for the engine and never drop audio."""

import io
from pathlib import Path

from ...audio.container import open_file
from ...audio.decode import require_usable
from ..inlet import Inlet
from ..settings import SourceSettings
from .playback import Playback


def play_file(source: SourceSettings, inlet: Inlet) -> None:
    with open_file(Path(source.location)) as file:
        is_pipe = not file.seekable()
        playback = Playback(source, inlet, paced=source.paced and not is_pipe, prompt=is_pipe)
        playback.play(file)
    playback.finish()
    require_usable(playback.decoder, inlet.delivered)


def play_stdin(source: SourceSettings, inlet: Inlet) -> None:
    playback = Playback(source, inlet, prompt=source.paced)
    # Unbuffered, since a thread stuck inside sys.stdin's buffer aborts the interpreter at exit.
    playback.play(io.FileIO(0, closefd=False))
    playback.finish()
    require_usable(playback.decoder, inlet.delivered)
