from typing import Annotated

import typer

from ..errors import UsageError, require_range
from . import options


def watch(
    endpoints: options.Endpoints = None,
    as_json: options.Json = False,
    command: Annotated[
        str | None,
        typer.Option(
            "--exec",
            metavar="COMMAND",
            help="Run this at the start and on each change, with `$GENRED_GENRE` and more set.",
        ),
    ] = None,
    dwell: Annotated[
        float, typer.Option(metavar="S", help="With --exec: wait until a change has lasted this long.")
    ] = 0,
    genres: Annotated[
        list[str] | None,
        typer.Option("--genre", metavar="NAME", help="With --exec: only this genre, state or health. Repeatable."),
    ] = None,
    stream: options.Streams = None,
    key: options.Key = None,
    server_key: options.ServerKeys = None,
) -> None:
    """Subscribe to daemons and show what they hear, or run a command when it changes."""
    require_range("--dwell", dwell, 0, 86_400)
    if (dwell or genres) and not command:
        raise UsageError("--dwell and --genre choose when --exec runs; give it a command")
    if command and as_json:
        raise UsageError("--exec shows its command's output, so it does not go with --json")
    with options.subscribe(endpoints, stream, key, server_key) as subscriber:
        if command:
            from contextlib import closing

            from ..clients.actions import Actions

            only = [name.strip() for names in genres or () for name in names.split(",")]
            with closing(Actions(command, dwell=dwell, only=only)) as actions:
                options.serve(subscriber, actions.update)
        else:
            from ..clients.display import display

            with display(as_json=as_json) as show:
                while True:
                    show(subscriber.drain())
