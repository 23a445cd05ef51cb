from pathlib import Path
from typing import Annotated

import typer

from ..errors import require_range
from . import options


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Events saved from `run --json` or `watch --json`.")],
    speed: Annotated[float, typer.Option(metavar="X", help="Times as fast as they happened.")] = 1,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    bind: options.Bind = None,
    wait_for_subscriber: options.WaitForSubscriber = False,
    key: options.DaemonKey = None,
    allow: options.Allow = None,
    insecure: options.Insecure = False,
) -> None:
    """Publish saved events again, to rehearse scenes."""
    import zmq

    from ..daemon.replay import Replay
    from ..daemon.settings import DaemonSettings
    from ..keys import ServerKeys

    require_range("--speed", speed, 0.01, 1e6)
    options.run_until_stopped()
    chosen = options.given(bind=bind or None, keys=ServerKeys.read(key, allow or ()))
    settings = DaemonSettings(streams=(), insecure=insecure, wait_for_subscriber=wait_for_subscriber, **chosen)
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    try:
        player = Replay(file, settings, context)
        options.note(f"publishing on {', '.join(player.publisher.endpoints)}")
        player.play(speed)
        while loop:
            player.play(speed)
    finally:
        context.destroy()
