"""Tables as text and as HTML, and the frame of a report that needs no other file."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from .storage import atomic_write
from .text import printable

_PHONE_COLUMNS = 2
# What fits across A4 beside the text columns: letters of horizontal headings, or columns under vertical ones.
_LEVEL_LETTERS, _UPRIGHT_FIGURES = 72, 16
# The letters of an upright heading that fit over one column of figures.
_UPRIGHT_LETTERS = 28
_SHORT_TEXT = 25
_BLANKS = ("", "-", ".")
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; color: #1b1f24;
       background: #fff; overflow-wrap: anywhere; -webkit-print-color-adjust: exact; print-color-adjust: exact; }
h2 { margin: 2.2rem 0 .6rem; border-bottom: 1px solid #d0d7de; } h3 { margin: 1.4rem 0 .4rem; font-size: 1rem; }
h2, h3, thead { break-after: avoid; } thead, tr, li, figure { break-inside: avoid; }
h2, h3, th, td { unicode-bidi: plaintext; } h2, h3 { text-align: left; }
figure { margin: 0; } img, svg { max-width: 100%; }
.lead { font-size: 1.15em; } .note { color: #57606a; font-size: .9em; margin: .4rem 0; }
.legend { margin: .4rem 0; font-size: .85em; } .legend span { display: inline-block; margin-right: .9em; }
table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .2rem .4rem; text-align: right; border-bottom: 1px solid #e6e9ed; vertical-align: top; }
th { vertical-align: bottom; } td { white-space: nowrap; }
.text { text-align: left; } .long { white-space: normal; overflow-wrap: anywhere; min-width: 9em; }
.upright th span { writing-mode: vertical-rl; rotate: 180deg; max-height: 11em; text-align: left; line-height: 1.1;
                   overflow-wrap: anywhere; }
@page { size: A4; margin: 12mm; }
@media print {
  body { font-size: 9pt; margin: 0; padding: 0; } nav { display: none; } th, td { padding: .1em .35em; }
  h2 { margin-top: 1.4rem; } h3 { margin-top: .8rem; } .upright { font-size: .8em; }
}
@media screen and (max-width: 64rem) { table { font-size: .8em; } th, td { padding: .2rem .25rem; } }
"""
# On a narrow screen a row becomes a card, and each cell shows its heading, which the table holds in a CSS variable.
_CARDS = """
.cards, .cards tbody { display: block; font-size: 14px; } .cards thead, .cards td.blank { display: none; }
.cards tr { display: flex; flex-wrap: wrap; gap: .15rem .65rem; padding: .45rem 0; border-bottom: 1px solid #d0d7de; }
.cards td { padding: 0; border: 0; text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 0; }
.cards td[style] { padding: 0 .3em; } .cards td:first-child { width: 100%; font-weight: 600; }
.cards td::before { display: block; font-size: .85em; opacity: .75; unicode-bidi: plaintext; }
"""
_NARROW_STYLE = (
    "@media screen and (max-width: 50rem) { body { margin: 1rem auto; } h1 { font-size: 1.5em; }"
    + _CARDS
    + "".join(f".cards td:nth-child({n})::before {{ content: var(--h{n}); }}" for n in range(2, 2 * _UPRIGHT_FIGURES))
    + "}"
)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Table(NamedTuple):
    """Cells are untrusted text. The first `text_columns` are aligned left, and the rest, the figures, right.

    `note` follows the table, or replaces an empty one.
    `shades` may give each figure a background in HTML, from 0 for none to 1.
    """

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    note: str = ""
    shades: Sequence[Sequence[float]] = ()

    @property
    def _is_only_a_note(self) -> bool:
        return bool(self.note) and not self.rows

    def as_text(self) -> str:
        if self._is_only_a_note:
            return f"{printable(self.title)}\n{printable(self.note)}"
        rows = [self.headings, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        form = "  ".join(f"%{-width if index < self.text_columns else width}s" for index, width in enumerate(widths))
        lines = (printable(form % tuple(row)).rstrip() for row in rows)
        return "\n".join([printable(self.title), *lines, printable(self.note)]).strip("\n")

    def as_html(self) -> str:
        """A table that is too wide for A4 comes in parts, each with the text columns."""
        if self._is_only_a_note:
            return f"<h3>{html_text(self.title)}</h3>{note(self.note)}"
        headings = self.headings[self.text_columns :]
        upright = sum(max(4, _longest_word(heading)) + 2 for heading in headings) > _LEVEL_LETTERS
        groups = _side_by_side(headings)
        parts = []
        for number, figures in enumerate(groups, start=1):
            title = self.title + (f" (part {number} of {len(groups)})" if len(groups) > 1 else "")
            parts += [f"<h3>{html_text(title)}</h3>" if title else "", self._part(figures, upright=upright)]
        return "".join(parts) + (note(self.note) if self.note else "")

    def _part(self, figures: slice, *, upright: bool) -> str:
        texts = self.text_columns
        text_headings, figure_headings = self.headings[:texts], self.headings[texts:][figures]
        head = "".join(_text_cell("th", heading) for heading in text_headings)
        head += "".join(f"<th><span>{html_text(heading)}</span></th>" for heading in figure_headings)
        rows = []
        for number, row in enumerate(self.rows):
            cells = [_text_cell("td", text) for text in row[:texts]]
            shades = [self.shades[number][figures]] if self.shades else []
            cells += map(_figure_cell, row[texts:][figures], *shades)
            rows.append(f"<tr>{''.join(cells)}\n")
        headings = [*text_headings, *figure_headings]
        kinds = {"cards": len(headings) > _PHONE_COLUMNS, "upright": upright}
        labels = "".join(f"--h{n}:{_css_string(heading)};" for n, heading in enumerate(headings, start=1))
        return (
            f'<table class="{" ".join(kind for kind, applies in kinds.items() if applies)}" style="{labels}">'
            f"<thead><tr>{head}<tbody>{''.join(rows)}</table>"
        )


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _side_by_side(headings: Sequence[str]) -> list[slice]:
    """Columns of figures in groups of about equal width, each of which fits across A4."""
    edges = list(accumulate((max(1, len(heading) / _UPRIGHT_LETTERS) for heading in headings), initial=0.0))
    count = max(1, math.ceil(edges[-1] / _UPRIGHT_FIGURES))
    cuts = sorted({bisect_left(edges, edges[-1] * number / count) for number in range(1, count)} - {len(headings)})
    return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(headings)])]


def _text_cell(tag: str, text: str) -> str:
    """Only long text may break inside a word, or a browser would squeeze the short columns too."""
    kind = " long" if len(text) > _SHORT_TEXT else "" if text else " blank"
    return f'<{tag} class="text{kind}">{html_text(text)}</{tag}>'


@lru_cache(maxsize=4096)
def _figure_cell(text: str, shade: float = 0) -> str:
    if text in _BLANKS:
        return f"<td class=blank>{text}</td>"
    ink = "#fff" if shade > 0.6 else "inherit"
    style = f' style="background: rgb(8 69 148 / {shade:.2f}); color: {ink}"' if shade else ""
    return f"<td{style}>{html_text(text)}</td>"


def _css_string(text: str) -> str:
    return "'" + re.sub(r"[^\w ]", lambda match: f"\\{ord(match[0]):x} ", printable(text)) + "'"


def html_text(text: str) -> str:
    return escape(printable(text))


def html_name(text: str) -> str:
    """Untrusted text among other words, whose order a right-to-left name would otherwise change."""
    return f"<bdi>{html_text(text)}</bdi>"


def note(text: str) -> str:
    return f"<p class=note>{html_text(text)}</p>"


def write_page(path: Path, title: str, parts: Iterable[str], style: str = "") -> None:
    """`parts` are HTML."""
    head = (
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>"
        f"<title>{html_text(title)}</title><style>{_STYLE}{_NARROW_STYLE}{style}</style><h1>{html_text(title)}</h1>"
    )
    with atomic_write(path) as file:
        file.write("\n".join([head, *parts]).encode())
