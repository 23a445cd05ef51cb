from typing import Annotated

import typer

from . import options


def run(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="`mic` (the default), `mic:NAME`, a file, a URL, or `-` for standard input. `name=SOURCE` names it.",
        ),
    ] = None,
    model: options.Model = None,
    bind: Annotated[
        list[str] | None, typer.Option(metavar="ENDPOINT", help="Where to publish. Default: tcp://127.0.0.1:5577.")
    ] = None,
    window: options.Window = None,
    steadiness: options.Steadiness = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every event as a line of JSON.")] = False,
    unpaced: Annotated[bool, typer.Option("--unpaced", help="Play files as fast as possible.")] = False,
    wait_for_subscriber: Annotated[
        bool, typer.Option("--wait-for-subscriber", help="Start listening only when someone has subscribed.")
    ] = False,
) -> None:
    """Listen to sources and publish their genres over ZeroMQ."""
    import logging

    from ..clients.display import display
    from ..daemon.service import Daemon
    from ..daemon.settings import DaemonSettings, SourceSettings, StreamSettings, parse_sources
    from ..models.artifact import DEFAULT_MODEL
    from ..models.listener import Listening
    from ..protocol import DEFAULT_ENDPOINT

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    defaults = StreamSettings(
        source=SourceSettings(paced=not unpaced),
        model=model or DEFAULT_MODEL,
        listening=Listening(**options.given(window=window, steadiness=steadiness)),
    )
    streams = parse_sources(sources or ["mic"], defaults)
    daemon = Daemon(
        DaemonSettings(streams=streams, bind=bind or [DEFAULT_ENDPOINT], wait_for_subscriber=wait_for_subscriber)
    )
    options.on_stop(daemon.stop)
    with display(as_json=as_json, history=len(streams) == 1) as show:
        succeeded = daemon.run(show)
    raise typer.Exit(0 if succeeded else 1)
