"""Options and habits that several commands share."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import GenredError
from ..text import printable

if TYPE_CHECKING:
    from ..clients.notices import Message
    from ..clients.subscriber import Subscriber

_IDLE_SECONDS = 0.1
_GATHER_SECONDS = 0.005

Model = Annotated[
    str | None,
    typer.Option("--model", "-m", metavar="M", help="A model file, or a bundled model's name (`genred model list`)."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use. Default: one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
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
NETWORK = "Network"
Bind = Annotated[
    list[str] | None,
    typer.Option(metavar="ENDPOINT", help="Where to publish. Default: tcp://127.0.0.1:5577.", rich_help_panel=NETWORK),
]
WaitForSubscriber = Annotated[
    bool, typer.Option("--wait-for-subscriber", help="Start only when someone has subscribed.", rich_help_panel=NETWORK)
]
DaemonKey = Annotated[
    Path | None,
    typer.Option(metavar="F.key_secret", help="Encrypt with this key (`genred keygen`).", rich_help_panel=NETWORK),
]
Allow = Annotated[
    list[Path] | None,
    typer.Option(metavar="F.key", help="A client's public key, or a folder of them.", rich_help_panel=NETWORK),
]
Insecure = Annotated[
    bool, typer.Option("--insecure", help="Let anyone on the network read events.", rich_help_panel=NETWORK)
]
Database = Annotated[Path, typer.Option("--db", metavar="FILE", help="The history database.")]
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
    from ..clients.subscriber import Subscriber

    run_until_stopped()
    return Subscriber(endpoints or (), kinds=kinds, streams=streams or (), key=key, server_keys=server_keys or ())


def serve(subscriber: "Subscriber", update: Callable[[Sequence["Message"]], None]) -> None:
    """Hand a client all that has come, again and again. A signal ends it between two updates, never inside one."""
    import logging
    import time

    from ..clients.notices import describe_notice
    from ..system import start_logging

    start_logging()
    stopped: list[bool] = []
    on_stop(lambda: stopped.append(True))
    while not stopped:
        update(messages := subscriber.drain(_IDLE_SECONDS))
        for text in islice(filter(None, map(describe_notice, messages)), 3):
            logging.getLogger(__name__).warning("%s", text)
        time.sleep(_GATHER_SECONDS)


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the import of what needs an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise GenredError(
            f"this needs the package {error.name}; in genred's folder, run: pip install '.[{name}]'"
        ) from None
