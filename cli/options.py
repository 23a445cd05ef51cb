"""Options and habits that several commands share."""

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..text import printable

if TYPE_CHECKING:
    from ..clients.subscriber import Subscriber

Model = Annotated[
    str | None,
    typer.Option("--model", "-m", metavar="M", help="A model file, or a bundled model's name (`genred model list`)."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use. Default: one a core.")]
Endpoints = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ENDPOINT]...", help="Daemons to subscribe to. Default: tcp://127.0.0.1:5577."),
]
Streams = Annotated[list[str] | None, typer.Option("--stream", metavar="NAME", help="Only this stream. Repeatable.")]
Key = Annotated[Path | None, typer.Option(metavar="F.key_secret", help="This end's secret key (`genred keygen`).")]
ServerKeys = Annotated[
    list[Path] | None,
    typer.Option("--server-key", metavar="F.key", help="The daemons' public key: once, or once for each endpoint."),
]
Data = Annotated[list[Path], typer.Argument(metavar="DATA...", help="Folders of genre folders, or manifest CSV files.")]
Recipe = Annotated[str | None, typer.Option("--recipe", "-r", metavar="R", help="A built-in recipe or a TOML file.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="K=V", help="Change a recipe setting. Repeatable.")]
GenreFromTags = Annotated[
    bool, typer.Option("--genre-from-tags", help="In folders, take each file's genre from its tags.")
]
Folds = Annotated[int | None, typer.Option("--folds", metavar="N", help="Cross-validate with N folds.")]
IgnoreArtists = Annotated[
    bool, typer.Option("--ignore-artists", help="Let an artist be on both sides of a split. This flatters.")
]
Window = Annotated[float | None, typer.Option(metavar="S", help="Seconds of music that scores cover. Default: 10.")]
Steadiness = Annotated[
    float | None, typer.Option(metavar="0..1", help="0 changes the genre quickly; 1 holds it. Default: 0.5.")
]


def given(**values: Any) -> dict[str, Any]:
    """Only the options that were given, so that defaults stand in one place."""
    return {name: value for name, value in values.items() if value is not None}


def note(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def on_stop(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())


def run_until_stopped() -> None:
    """For commands whose normal end is Ctrl-C or SIGTERM: unwind, and exit with 0."""
    on_stop(lambda: sys.exit(0))


def subscribe(
    endpoints: list[str] | None,
    streams: list[str] | None,
    key: Path | None,
    server_keys: list[Path] | None,
    kinds: tuple[str, ...] = (),
) -> "Subscriber":
    """The start of every client command."""
    from ..clients.subscriber import Subscriber

    run_until_stopped()
    return Subscriber(endpoints or (), kinds=kinds, streams=streams or (), key=key, server_keys=server_keys or ())
