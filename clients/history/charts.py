"""The airtime report's charts. They are plain HTML and SVG, because clients do without Matplotlib.

Words and figures stand beside a chart, never in it, so that no width can cut or shrink them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from ...common.pages import html_name, html_text
from ...common.units import Array

_HEIGHT = 200
# White outlines part neighbouring colours, but would wash out more columns than this.
_MOST_OUTLINED = 62
STYLE = """
.swatch { display: inline-block; width: .9em; height: .9em; margin-right: .3em; vertical-align: -.1em; }
.bars { list-style: none; padding: 0; margin: 0; columns: 14em; column-gap: 2em; font-size: .9em; }
.bars li { display: grid; grid-template-columns: 1fr auto; column-gap: .6em; padding-bottom: .35em; }
.bars bdi { text-align: left; } .bars strong { white-space: nowrap; font-variant-numeric: tabular-nums; }
.bars span { grid-column: 1 / -1; } .bars i { display: block; height: .6em; min-width: 2px; }
.chart { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .1em .4em; font-size: .8em; color: #57606a; }
.chart svg { width: 100%; height: 11em; display: block; }
.outlined path { stroke: #fff; stroke-width: .5px; vector-effect: non-scaling-stroke; }
.scale { display: flex; flex-direction: column; justify-content: space-between; text-align: right; line-height: 1; }
.axis { grid-column: 2; display: flex; } .axis span { flex: 1; }
.axis.starts span { border-left: 1px solid; padding-left: .2em; }
.axis.ends span:last-child { text-align: right; } .axis.ends { gap: 1em; }
"""


def bars(shares: Mapping[str, float], colours: Mapping[str, str]) -> str:
    largest = max(shares.values())
    items = (
        f"<li>{html_name(name)}<strong>{'&lt;0.1%' if share < 0.0005 else f'{share:.1%}'}</strong>"
        f'<span><i style="background: {colours[name]}; width: {share / largest:.1%}"></i></span>'
        for name, share in shares.items()
    )
    return f"<ul class=bars>{''.join(items)}</ul>"


def axis(ticks: Sequence[str], *, only_ends: bool = False) -> str:
    """Each tick begins an equal part of the axis, unless they are its two ends."""
    spans = "".join(f"<span>{html_text(tick)}</span>" for tick in ticks)
    return f'<div class="axis {"ends" if only_ends else "starts"}">{spans}</div>'


def columns(title: str, names: Sequence[str], shares: Array, colours: Mapping[str, str], across: str) -> str:
    """Stacked steps from `shares`, (periods, labels), with their own legend, which then shares their printed page."""
    heights = (_HEIGHT - np.round(_HEIGHT * np.cumsum(shares, axis=1))).astype(int).T.tolist()
    used = [(name, tops) for name, tops, share in zip(names, heights, shares.sum(axis=0), strict=True) if share]
    # Each label is one outline, drawn over those that lie above it.
    outlines = (
        f'<path fill="{colours[name]}" d="M0 {_HEIGHT}V{"h1V".join(map(str, tops))}h1V{_HEIGHT}">'
        f"<title>{html_text(name)}</title></path>"
        for name, tops in reversed(used)
    )
    legend = (
        f'<span><i class=swatch style="background: {colours[name]}"></i>{html_name(name)}</span>' for name, _ in used
    )
    kind = "chart outlined" if len(shares) <= _MOST_OUTLINED else "chart"
    return (
        f'<figure><h3>{html_text(title)}</h3><div class="{kind}">'
        "<div class=scale><span>100%</span><span>50%</span><span>0</span></div>"
        f'<svg viewBox="0 0 {len(shares)} {_HEIGHT}" preserveAspectRatio=none role=img aria-label="{html_text(title)}">'
        f"{''.join(outlines)}</svg>{across}</div>"
        f"<figcaption class=legend><span>From the bottom:</span>{''.join(legend)}</figcaption></figure>"
    )
