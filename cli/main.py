"""The `genred` entry point."""

import os
import signal
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from ..errors import GenredError
from ..system import settle_allocator
from ..text import printable

COMMANDS = {
    "Listen": ("demo", "run", "classify", "similar", "devices"),
    "Use the events": ("watch", "web", "mqtt", "osc", "record", "report", "replay"),
    "Operate": ("ctl", "keygen"),
    "Models": ("train", "evaluate", "tune", "model"),
}
_INTERRUPTED, _TERMINATED = 130, 143
# Typer does not export the base class of its usage errors.
_WrongCall: Any = next(base for base in typer.BadParameter.__mro__ if base.__name__ == "UsageError")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"genred {version('genred')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Tells the genre of music on radio, microphones and files. Start with `genred demo`."""


def build_app(first_argument: str = "") -> typer.Typer:
    """The app with only the command that is called, or with all of them for help and errors."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
    app.callback()(_root)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    for name in [first_argument] if first_argument in panels else panels:
        command = getattr(import_module(f".{name}", __package__), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(command)
    return app


def _fail(message: object, code: int) -> NoReturn:
    print(f"genred: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def main() -> None:
    # Work is spread over processes; idle BLAS threads would spin and slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    settle_allocator()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # unwinding stops worker processes too
    arguments = sys.argv[1:] or ["--help"]
    try:
        code = build_app(arguments[0])(arguments, prog_name="genred", standalone_mode=False)
        sys.stdout.flush()
    except GenredError as error:
        _fail(error, error.exit_code)
    except _WrongCall as error:
        command = error.ctx.command_path if error.ctx else "genred"
        _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except (KeyboardInterrupt, typer.Abort):
        code = _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    sys.exit(code or 0)
