from pathlib import Path
from typing import Annotated

import typer

from ..errors import UsageError
from . import options

_SOURCES = "Sources"
# Whatever is stuck, even a reader of standard output, a stop takes no longer than this.
_STOP_SECONDS = 1.7


def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="`mic` (the default), `mic:NAME`, a file, a URL, or `-` for standard input. `name=SOURCE` names it.",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option("--config", "-c", metavar="F", help="A TOML file of streams.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the configuration and its models, and exit.")] = False,
    model: options.Model = None,
    window: options.Window = None,
    steadiness: options.Steadiness = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every event as a line of JSON.")] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Engines to run. Default: by the streams, up to one a core.")
    ] = None,
    unpaced: Annotated[
        bool, typer.Option("--unpaced", help="Play files as fast as possible.", rich_help_panel=_SOURCES)
    ] = False,
    pcm: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="Input is raw samples, such as s16le:48000:2.", rich_help_panel=_SOURCES),
    ] = None,
    channel: Annotated[
        int | None, typer.Option(metavar="N", help="Hear only this channel, counted from 1.", rich_help_panel=_SOURCES)
    ] = None,
    ca_file: Annotated[
        str | None, typer.Option(metavar="F", help="Also trust these certificates for https.", rich_help_panel=_SOURCES)
    ] = None,
    bind: options.Bind = None,
    wait_for_subscriber: options.WaitForSubscriber = False,
    name: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The daemon's name. Default: the host's.", rich_help_panel=options.NETWORK),
    ] = None,
    key: options.DaemonKey = None,
    allow: options.Allow = None,
    insecure: options.Insecure = False,
    metrics: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Serve /metrics and /health.", rich_help_panel=options.NETWORK),
    ] = None,
) -> None:
    """Listen to sources and publish their genres over ZeroMQ. Options outrank the file's `[defaults]`."""
    options.run_until_stopped()
    import os
    import signal
    import sys
    import threading
    from contextlib import nullcontext

    signal.signal(signal.SIGHUP, signal.SIG_IGN if config else signal.getsignal(signal.SIGHUP))

    from ..clients.display import display, without_waiting
    from ..daemon.loading import load
    from ..daemon.service import Daemon
    from ..daemon.settings import DaemonSettings, assemble
    from ..keys import ServerKeys
    from ..system import allow_many_connections, start_logging

    def read_settings() -> DaemonSettings:
        stream = options.given(
            model=model, window=window, steadiness=steadiness, pcm=pcm, channel=channel, ca_file=ca_file
        )
        daemon = options.given(
            bind=bind or None,
            name=name,
            metrics=metrics,
            workers=workers,
            insecure=insecure or None,
            keys=ServerKeys.read(key, allow or ()),
        )
        return assemble(
            sources or (),
            config,
            stream | {"paced": not unpaced},
            daemon | {"wait_for_subscriber": wait_for_subscriber},
        )

    if check:
        loaded = load(read_settings())
        for stream in loaded.settings.streams:
            try:
                stream.source.require_present()
            except UsageError as error:
                options.note(f"{stream.name} will wait: {str(error).partition(';')[0]}")
        print(f"OK: {len(loaded.settings.streams)} streams, published on {', '.join(loaded.settings.bind)}")
        return
    start_logging()
    allow_many_connections()
    daemon = Daemon(read_settings)

    def stop() -> None:
        daemon.stop()
        threading.Timer(_STOP_SECONDS, os._exit, [0]).start()

    options.on_stop(stop)
    if not sys.stdout.isatty() or config:  # otherwise a hang-up means that the terminal was closed
        signal.signal(signal.SIGHUP, lambda *_: daemon.reload())
    # Files wait for a slow reader of the output, as they do for the engine. Live audio cannot.
    can_wait = all(stream.source.kind in ("file", "stdin") for stream in daemon.settings.streams) and not config
    with (
        display(as_json=as_json, history=len(daemon.settings.streams) == 1) as show,
        nullcontext(show) if can_wait else without_waiting(show) as offer,
    ):
        succeeded = daemon.run(offer)
    sys.stdout.flush()
    os._exit(
        0 if succeeded else 1
    )  # sources' threads may be inside FFmpeg, where the interpreter's clean-up would trip
