from pathlib import Path

import click

from ..errors import require_range
from . import options, running


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--speed", metavar="X", default=1.0, help="Play X times as fast as real time.")
@click.option("--loop", is_flag=True, help="Start again at the end.")
@options.publication
def replay(
    file: Path,
    speed: float,
    loop: bool,
    bind: tuple[str, ...],
    wait_for_subscriber: bool,
    key: Path | None,
    allow: tuple[Path, ...],
    insecure: bool,
) -> None:
    """Publish saved events again, to try out clients. FILE is the output of `run --json` or `watch --json`."""
    import zmq

    from ..common.keys import ServerKeys
    from ..daemon.replay import Replay
    from ..daemon.settings import DaemonSettings

    require_range("--speed", speed, 0.01, 1e6)
    running.run_until_stopped()
    chosen = options.given(bind=bind, keys=ServerKeys.read(key, allow))
    settings = DaemonSettings(streams=(), insecure=insecure, wait_for_subscriber=wait_for_subscriber, **chosen)
    context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
    try:
        player = Replay(file, settings, context)
        running.note(f"publishing on {', '.join(player.publisher.endpoints)}")
        player.play(speed)
        while loop:
            player.play(speed)
    finally:
        context.destroy()
