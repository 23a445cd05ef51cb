"""Plots, drawn without a screen."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle

import matplotlib
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from ...common.pages import html_text
from ...common.text import clock, printable
from ...models.timeline import Stretch

matplotlib.rcParams.update({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
_COLOURS = [str(colour) for colour in TABLEAU_COLORS.values()]
_MARKERS = {"●": "o", "■": "s", "▲": "^", "◆": "D", "▼": "v"}


def image_bytes(figure: Figure, form: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # letters that the font lacks
        figure.savefig(buffer, format=form, dpi=110)
    return buffer.getvalue()


def as_html(figure: Figure, description: str) -> str:
    encoded = base64.b64encode(image_bytes(figure, "svg")).decode()
    return f'<img alt="{html_text(description)}" src="data:image/svg+xml;base64,{encoded}">'


def curve_keys() -> Iterator[tuple[str, str]]:
    """The colour and symbol of each curve in turn."""
    return zip(cycle(_COLOURS), cycle(_MARKERS))


def accuracy_curves(curves: Sequence[tuple[str, Mapping[int, float]]], across: str, *, small: bool = False) -> Figure:
    """A `small` figure can be read on a phone, and has no legend."""
    figure = Figure((3.8, 2.5) if small else (6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for (name, points), (colour, symbol) in zip(curves, curve_keys(), strict=False):
        axes.plot(list(points), list(points.values()), color=colour, marker=_MARKERS[symbol], label=printable(name))
    axes.set(xlabel=across, ylabel="accuracy", ylim=(0, 1.02), xlim=(0, None))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if not small:
        axes.legend()
    return figure


def timelines(recordings: Sequence[tuple[str, Sequence[Stretch]]]) -> Figure:
    """A panel for each recording, and in it a lane for each genre and state that it has."""
    lanes = [sorted({(not span.genre, span.label) for span in spans}) for _, spans in recordings]
    heights = [0.9 + 0.28 * len(its_lanes) for its_lanes in lanes]
    figure = Figure((10, sum(heights)), layout="constrained")
    panels = figure.subplots(len(recordings), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (name, spans), its_lanes in zip(panels, recordings, lanes, strict=True):
        for lane, (is_state, label) in enumerate(its_lanes):
            bars = [(span.start, span.end - span.start) for span in spans if span.label == label]
            axes.broken_barh(bars, (lane - 0.38, 0.76), color="0.6" if is_state else "C0", edgecolor="white")
        axes.set_yticks(range(len(its_lanes)), [printable(label) for _, label in its_lanes])
        end = max((span.end for span in spans), default=1)
        axes.set(xlim=(0, end), ylim=(max(1, len(its_lanes)) - 0.5, -0.5), axisbelow=True)
        axes.set_title(printable(name), loc="left")
        axes.xaxis.set_major_locator(MaxNLocator(10, steps=[1, 1.2, 3, 6, 10], integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(seconds)))
        axes.grid(alpha=0.3)
    return figure
