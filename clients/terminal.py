"""The live table on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..common.figures import figures
from ..common.text import clock, heard_as, printable
from .board import Board, Row
from .notices import Message

_BAR_CELLS = 8
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LABEL_CELLS = 10
_SCORE_CELLS = _LABEL_CELLS + _BAR_CELLS + 8
_TITLE_CELLS = 24
_DESCRIPTOR_HEADINGS = "bpm energy valence "
_HEALTH_STYLES = {"stalled": "yellow", "unknown": "yellow", "failed": "red", "connecting": "dim", "ended": "dim"}


def bar(share: float, *, ascii_only: bool = False) -> str:
    whole, part = divmod(round(min(max(share, 0), 1) * _BAR_CELLS * 8), 8)
    return ("#" * whole if ascii_only else "█" * whole + _EIGHTHS[part]).ljust(_BAR_CELLS)[:_BAR_CELLS]


def _now(row: Row) -> Text:
    if row.state:
        return Text(printable(heard_as(row.state, row.genre)), "bold green" if row.genre else "cyan")
    return Text(row.health, _HEALTH_STYLES.get(row.health, ""))


def _scores(row: Row, cells: int, ascii_only: bool) -> Text:
    """As many of the top scores as have room for a bar, up to three; or else the best in brief, to leave room."""
    text, with_bars = Text(), min(3, (cells + 2) // _SCORE_CELLS)
    for genre, score in sorted(row.scores.items(), key=lambda item: -item[1])[: max(1, with_bars)]:
        name = printable(genre)[:_LABEL_CELLS]
        if with_bars > 0:
            text.append(f"{name:<{_LABEL_CELLS}} ")
            text.append(bar(score, ascii_only=ascii_only), "green" if genre == row.genre else "blue")
            text.append(f"{score:5.0%}  ")
        else:
            # Before tags, a bare score would read as the first tag's.
            text.append(f"{score:.0%}  " if genre == row.genre and row.title else f"{name} {score:.0%}  ")
    return text


def _last_column(row: Row, score_cells: int, ascii_only: bool) -> Text:
    """The descriptors share this column, so that the cause of a fault has their room too."""
    text = Text()
    if row.state == "music" or not row.detail:
        text.append("{:>3} {:>6} {:>7} ".format(*figures(row)))
    text.append(Text(printable(row.detail), "yellow") if row.detail else _scores(row, score_cells, ascii_only))
    text.append(printable(row.title or ", ".join(list(row.tags)[:3])), "italic")
    text.rstrip()
    return text


def render(board: Board, console: Console) -> Group:
    rows = [row for _, row in sorted(board.rows.items())]
    several_daemons = len({row.daemon for row in rows}) > 1
    shown = rows[: max(1, console.height - 3 - len(board.quiet))]
    names = [printable(f"{row.daemon}/{row.stream}" if several_daemons else row.stream) for row in shown]
    name_cells = min(24, max([6, *map(len, names)]))
    time_cells = max([5, *(len(clock(row.position)) for row in shown)])
    spare = max(10, console.width - name_cells - time_cells - 25)
    titled = any(row.title or row.tags for row in shown)
    score_cells = spare - len(_DESCRIPTOR_HEADINGS) - (_TITLE_CELLS if titled else 0)
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for heading, cells in (
        ("stream", name_cells),
        ("now", 13),
        ("time", time_cells),
        ("level", 7),
        (f"{_DESCRIPTOR_HEADINGS}top scores", spare),
    ):
        table.add_column(
            heading, width=cells, no_wrap=True, overflow="crop" if console.options.ascii_only else "ellipsis"
        )
    for name, row in zip(names, shown, strict=True):
        rest = _last_column(row, score_cells, console.options.ascii_only)
        table.add_row(
            Text(name), _now(row), clock(row.position), "" if row.level_db is None else f"{row.level_db:.0f} dB", rest
        )
    notes = [
        Text(printable(f"No daemon answers at {endpoint}. Is it running, and are the keys right?"), "yellow")
        for endpoint in sorted(board.quiet)
    ]
    if len(shown) < len(rows):
        notes.append(Text(f"and {len(rows) - len(shown)} more; `genred watch --stream NAME` picks some", "dim"))
    return Group(table, *notes)


@contextmanager
def live_table(also: Callable[[Sequence[Message]], None]) -> Iterator[Callable[[Sequence[Message]], None]]:
    """Gives a function that takes messages. What `also` prints goes above the table, which another thread draws."""
    board, lock, console = Board(), threading.Lock(), Console()

    def draw() -> Group:
        with lock:
            return render(board, console)

    def update(messages: Sequence[Message]) -> None:
        with lock:
            board.update(messages)
        also(messages)

    # Only a log that shares the terminal is printed above the table.
    with Live(console=console, get_renderable=draw, refresh_per_second=2, redirect_stderr=sys.stderr.isatty()):
        yield update
