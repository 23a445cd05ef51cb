"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., None]], Callable[..., None]]
# The commands check their own paths, and say more than click would.
PATH = click.Path(path_type=Path, readable=False)


def given(**values: Any) -> dict[str, Any]:
    """Only the options that were given, so that defaults stand in one place."""
    return {name: value for name, value in values.items() if value is not None and value is not False and value != ()}


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def as_json(what: str) -> Decorator:
    return click.option("--json", "as_json", is_flag=True, help=f"Print {what}.")


model = click.option(
    "--model",
    "-m",
    metavar="M",
    help="A model file, or a name from `genred model list`. `default` is musicnn, or light without its weights.",
)
listening = _together(
    click.option("--window", metavar="S", type=float, help="Score the latest S seconds of music.  [default: 20]"),
    click.option(
        "--steadiness",
        metavar="0..1",
        type=float,
        help="How firmly a track keeps its genre. At 0 it follows each passage.  [default: 0.5]",
    ),
)
jobs = click.option(
    "--jobs", "-j", metavar="N", type=click.IntRange(1), help="Processes to use. By default, one a core."
)
workers = _together(
    jobs, click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
)
library = _together(
    click.argument("data", metavar="DATA...", nargs=-1, required=True, type=PATH),
    click.option(
        "--genre-from-tags/--genre-from-folders",
        default=None,
        help="Take each genre from its tag, or from its top folder (the default, unless those look like artists).",
    ),
)
recipe = click.option(
    "--recipe",
    "-r",
    metavar="R",
    help="default (musicnn, or else light), musicnn, light, words, plsa, treeq, treeq-lpc, olvq1, gmm, or a TOML file.",
)
changes = click.option(
    "--set", "changes", metavar="K=V", multiple=True, help="Change a recipe setting, such as copies=4. Repeatable."
)
folding = _together(
    click.option("--folds", metavar="N", type=int, help="Cross-validate with N folds."),
    click.option(
        "--ignore-artists",
        is_flag=True,
        help="Let an artist be in both training and test clips. This inflates accuracy.",
    ),
)
database = click.option(
    "--db", "database", metavar="FILE", type=PATH, default="genred.db", help="The history database."
)
streams = click.option("--stream", "streams", metavar="NAME", multiple=True, help="Only this stream. Repeatable.")
subscription = _together(
    click.argument("endpoints", metavar="[ENDPOINT]...", nargs=-1),
    streams,
    click.option("--key", metavar="F.key_secret", type=PATH, help="This client's secret key (`genred keygen`)."),
    click.option(
        "--server-key",
        "server_keys",
        metavar="F.key",
        multiple=True,
        help="The daemon's public key. Give one for all endpoints, or one for each.",
    ),
)
publication = _together(
    click.option(
        "--bind",
        metavar="ENDPOINT",
        multiple=True,
        help="Where to publish events. Repeatable.  [default: tcp://127.0.0.1:5577]",
    ),
    click.option("--wait-for-subscriber", is_flag=True, help="Start only when someone has subscribed."),
    click.option(
        "--key", metavar="F.key_secret", type=PATH, help="The daemon's secret key, to encrypt events (`genred keygen`)."
    ),
    click.option(
        "--allow",
        metavar="F.key",
        multiple=True,
        type=PATH,
        help="Admit the client with this public key, or a folder of keys. Repeatable.",
    ),
    click.option("--insecure", is_flag=True, help="Allow an address beyond loopback without keys, for anyone to read."),
)
