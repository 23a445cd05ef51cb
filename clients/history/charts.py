"""The HTML airtime report. Its charts are plain SVG, because clients do without Matplotlib."""

from pathlib import Path

import numpy as np

from ...pages import html_text, write_page
from ...units import Array
from ..colours import NOT_GENRES, colour
from .queries import label_name
from .report import Shares, station_names

_MOST_TABLE_ROWS = 3000
_HEIGHT = 120
_STYLE = """<style>
.legend span { display: inline-block; margin: 0 .9rem .2rem 0; }
.legend i { display: inline-block; width: 1em; height: 1em; margin-right: .3em; vertical-align: -.15em; }
.bar { display: flex; height: 1.8rem; margin-bottom: .5rem; font: 600 .8rem/1.8rem system-ui; }
.bar span { overflow: hidden; white-space: nowrap; text-align: center; color: #fff; text-shadow: 0 0 3px #000; }
.hatched { background-image: repeating-linear-gradient(135deg, #fff5 0 2px, #0000 2px 6px); }
svg.periods { width: 100%; height: 8rem; display: block; }
.axis { display: flex; justify-content: space-between; font-size: .8rem; color: #57606a; margin-bottom: .4rem; }
</style>"""


def _paint(name: str, more: str = "") -> str:
    return f'style="background-color: {colour(name)}; {more}"' + " class=hatched" * (name in NOT_GENRES)


def _bar(names: list[str], shares: Array) -> str:
    parts = (
        f'<span {_paint(name, f"width: {share:.3%}")} title="{html_text(name)} {share:.1%}">'
        f"{f'{html_text(name)} {share:.0%}' if share > 0.008 * (len(name) + 5) else ''}</span>"
        for name, share in zip(names, shares.tolist(), strict=True)
        if share
    )
    return f"<div class=bar>{''.join(parts)}</div>"


def _columns(names: list[str], shares: Array) -> str:
    """Stacked steps, a column a period. Each label is one outline, drawn over those that lie above it."""
    heights = (_HEIGHT - np.round(_HEIGHT * np.cumsum(shares, axis=1))).astype(int).T.tolist()
    outlines = [
        f'<path fill="{colour(name)}" d="M0 {_HEIGHT}V{"h1V".join(map(str, tops))}h1V{_HEIGHT}">'
        f"<title>{html_text(name)}</title></path>"
        for name, tops, used in zip(names, heights, shares.sum(axis=0), strict=True)
        if used
    ]
    return (
        f'<svg class=periods viewBox="0 0 {len(shares)} {_HEIGHT}" preserveAspectRatio=none role=img '
        f'aria-label="Share of airtime in each period">{"".join(reversed(outlines))}</svg>'
    )


def write_report(path: Path, shares: Shares, title: str) -> None:
    names, totals = list(map(label_name, shares.labels)), shares.totals()
    legend = "".join(f"<span><i {_paint(name)}></i>{html_text(name)}</span>" for name in names)
    parts = [_STYLE, totals.table(title).as_html(), f"<h2>By station</h2><p class=legend>{legend}</p>"]
    ticks = dict.fromkeys(shares.periods[index] for index in (0, len(shares.periods) // 2, -1))
    axis = "<div class=axis>" + "".join(f"<span>{tick}</span>" for tick in ticks) + "</div>"
    for name, total, by_period in zip(station_names(shares.stations), totals.shares[:, 0], shares.shares, strict=True):
        parts += [f"<h3>{html_text(name)}</h3>", _bar(names, total)]
        if len(shares.periods) > 1:
            parts += [_columns(names, by_period), axis]
    if len(shares.periods) > 1 and len(shares.periods) * len(shares.stations) <= _MOST_TABLE_ROWS:
        parts += ["<h2>By period</h2>", shares.table(title).as_html()]
    write_page(path, "genred airtime", parts)
