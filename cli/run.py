from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ..common.text import printable
from ..errors import UsageError
from . import options, running

# Whatever is stuck, a stop takes no longer than this, and a moment for the log.
_STOP_SECONDS = 1.5


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--config", "-c", metavar="F", type=options.PATH, help="A TOML file of streams. Options override its defaults."
)
@click.option("--check", is_flag=True, help="Check the configuration and its models, and exit.")
@options.model
@options.listening
@options.as_json("every event as a line of JSON")
@click.option("--unpaced", is_flag=True, help="Read files as fast as possible, not in real time.")
@click.option("--pcm", metavar="FORMAT", help="Read raw samples: ENCODING:RATE:CHANNELS, such as s16le:48000:2.")
@click.option("--channel", metavar="N", type=int, help="Use only this channel, counted from 1.")
@click.option("--ca-file", metavar="F", help="Also trust these certificates for https and rtsps.")
@click.option(
    "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Add this request header. Repeatable."
)
@options.publication
@click.option("--name", help="The daemon's name in events. By default, the host name.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus /metrics and /health over HTTP.")
@click.option(
    "--workers",
    metavar="N",
    type=int,
    help="Processes that share the streams. By default one for each 64, up to one a core.",
)
@click.option("--keep", metavar="DIR", type=options.PATH, help="Save a 20 s excerpt of each track in this folder.")
@click.option("--keep-mb", metavar="N", type=float, help="Delete the oldest excerpts beyond N MB.  [default: 1000]")
def run(
    sources: tuple[str, ...],
    config: Path | None,
    check: bool,
    as_json: bool,
    unpaced: bool,
    headers: tuple[str, ...],
    key: Path | None,
    allow: tuple[Path, ...],
    **values: Any,
) -> None:
    """Run the daemon: listen to sources and publish their genre, tempo and mood over ZeroMQ.

    A SOURCE is mic (the default), mic:NAME, a file, an http(s) or rtsp(s) URL, or - for standard input.
    name=SOURCE names its stream:

    \b
      genred run jazz=https://example.org/live.pls lounge=mic
    """
    running.run_until_stopped()
    import os
    import signal
    import sys
    import threading

    if config:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is a daemon to reload

    from ..clients.display import display
    from ..common.keys import ServerKeys
    from ..common.system import exit_at_once, flush_log, start_logging
    from ..daemon.arguments import assemble, parse_header
    from ..daemon.descriptors import raise_limit
    from ..daemon.internal_errors import log_internal_error, log_uncaught_errors
    from ..daemon.loading import load
    from ..daemon.service import Daemon
    from ..daemon.settings import DaemonSettings
    from ..protocol import Event
    from .output import Output

    log_uncaught_errors()

    def read_settings() -> DaemonSettings:
        chosen = options.given(**values, headers=tuple(map(parse_header, headers)), keys=ServerKeys.read(key, allow))
        return assemble(sources, config, chosen | {"paced": not unpaced})

    if check:
        from ..common.pages import counted

        loaded = load(read_settings())
        for stream in loaded.settings.streams:
            try:
                stream.source.require_present()
            except UsageError as error:
                if os.path.isdir(stream.source.location):  # only what is absent is waited for
                    raise
                running.note(f"{stream.name} will wait: {str(error).partition(';')[0]}")
        models = printable(", ".join(each.model.name for each in loaded.models.values()))
        endpoints = ", ".join(loaded.settings.bind)
        print(f"OK: {counted(len(loaded.settings.streams), 'stream')}, published on {endpoints}, with {models}")
        if keeping := loaded.settings.keeping:
            print(f"keeping up to {keeping.megabytes:.0f} MB of excerpts in {printable(keeping.folder)}")
        return
    start_logging()
    raise_limit()
    daemon = Daemon(read_settings)
    output = Output(daemon.settings)
    stopped = False

    def stop() -> None:
        nonlocal stopped
        stopped = True
        daemon.stop()
        threading.Timer(_STOP_SECONDS, exit_at_once, [0]).start()

    running.on_stop(stop)
    if not sys.stdout.isatty() or config:  # otherwise a hang-up means that the terminal was closed
        signal.signal(signal.SIGHUP, lambda *_: daemon.reload())
    try:
        with display(as_json=as_json, history=len(daemon.settings.streams) == 1) as show:

            def on_events(events: Sequence[Event]) -> None:
                show(events)
                output.warn_of_fault()
                if output.ends_the_run:
                    daemon.stop()

            succeeded = daemon.run(on_events, has_room=output.has_room)
    except Exception as error:
        log_internal_error(error)
        exit_at_once(1)
    output.finish(lambda: stopped)
    if os.path.sameopenfile(1, 2):  # with `2>&1 | less`, the last of the log waits for the same slow reader
        flush_log(hurry=lambda: stopped)
    exit_at_once(0 if stopped or (succeeded and not output.failed) else 1)
