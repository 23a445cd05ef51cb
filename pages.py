"""Tables as text and as HTML, and the frame of a report that needs no other file."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from .storage import atomic_write
from .text import printable

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem; color: #1b1f24;
       background: #fff; }
h2 { margin: 2.2rem 0 .6rem; border-bottom: 1px solid #d0d7de; } h3 { margin: 1.4rem 0 .4rem; font-size: 1rem; }
.scroll { overflow-x: auto; } img, svg { max-width: 100%; height: auto; }
table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .4rem; text-align: right; border-bottom: 1px solid #e6e9ed; white-space: nowrap; }
.text { text-align: left; }
"""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


class Table(NamedTuple):
    """Cells are outside text. The first `text_columns` are aligned left, and the rest right."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def as_text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligns = [str.ljust if index < self.text_columns else str.rjust for index in range(len(widths))]
        aligned = (
            "  ".join(map(lambda align, cell, width: align(cell, width), aligns, line, widths)) for line in lines
        )
        return "\n".join([printable(self.title), *(line.rstrip() for line in aligned)]).lstrip("\n")

    def as_html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            kinds = (" class=text" if index < self.text_columns else "" for index in range(len(cells)))
            return "<tr>" + "".join(
                f"<{tag}{kind}>{html_text(cell)}</{tag}>" for kind, cell in zip(kinds, cells, strict=True)
            )

        body = "\n".join([row("th", self.headings), *(row("td", cells) for cells in self.rows)])
        return f"<h3>{html_text(self.title)}</h3><div class=scroll><table>{body}</table></div>"


def html_text(text: str) -> str:
    return escape(printable(text))


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """`parts` are HTML."""
    head = (
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>"
        f"<title>{html_text(title)}</title><style>{_STYLE}</style><h1>{html_text(title)}</h1>"
    )
    with atomic_write(path) as file:
        file.write("\n".join([head, *parts]).encode())
