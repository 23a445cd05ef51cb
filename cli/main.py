"""The `genred` entry point."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from ..common.allocator import settle_allocator
from ..common.environment import set_default
from ..common.text import printable
from ..errors import GenredError, UsageError, suggest

SECTIONS = {
    "Listen": ("demo", "run", "devices"),
    "Your library": ("classify", "tag", "playlist", "similar"),
    "Use a daemon's events (an ENDPOINT is its address, tcp://127.0.0.1:5577 by default)": (
        "watch",
        "web",
        "mqtt",
        "osc",
        "alert",
        "record",
        "report",
        "replay",
    ),
    "Operate": ("ctl", "keygen"),
    "Models": ("train", "evaluate", "tune", "model"),
}
_INTERRUPTED, _TERMINATED = 130, 143


class _Commands(click.Group):
    """Imports only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self.list_commands(ctx):
            raise UsageError(f"there is no command {cmd_name!r}; {suggest(cmd_name, self.list_commands(ctx))}")
        command: click.Command = getattr(import_module(f".{cmd_name}", __package__), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, names in SECTIONS.items():
            with formatter.section(section):
                formatter.write_dl(
                    [(name.ljust(8), self.get_command(ctx, name).get_short_help_str(200)) for name in names]
                )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120},
)
@click.version_option(package_name="genred", message="genred %(version)s")
def genred() -> None:
    """Classify the genre, tempo and mood of music on radio, microphones and files. Start with `genred demo`."""


def _fail(message: object, code: int) -> NoReturn:
    print(f"genred: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def _open_missing_streams() -> None:
    """After `>&-`, the next socket or file to be opened would take the stream's number, and get what is printed."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", errors="backslashreplace", closefd=False))


def main() -> None:
    if sys.platform == "win32":
        _fail("Windows is not supported; install genred inside WSL, the Windows Subsystem for Linux", 2)
    _open_missing_streams()
    # Work is spread over processes; idle BLAS threads would spin and slow the start.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        set_default(variable, "1")
    settle_allocator()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # unwinding stops worker processes too
    arguments = sys.argv[1:]
    if arguments in ([], ["model"], ["ctl"]):
        arguments.append("--help")
    try:
        code = genred.main(arguments, prog_name="genred", standalone_mode=False)
        sys.stdout.flush()
    except GenredError as error:
        _fail(error, error.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "genred"
        _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except (KeyboardInterrupt, click.Abort):
        code = _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    finally:
        gc.freeze()  # or the interpreter would search all that is left for cycles on its way out
    sys.exit(code or 0)
