"""The HTML report of an evaluation."""

from collections.abc import Sequence
from pathlib import Path

from ...common.pages import html_name, html_text, note, write_page
from . import plots, tables

_ACROSS = {"accuracy_by_window_seconds": "window, seconds", "learning_curve": "training clips"}
_LEGEND = (
    "<p class=note>Accuracy goes by each clip's top score, even when the model is unsure; a clip with no music is "
    "wrong. A clip's second genre, from a manifest's column <i>also</i>, counts as right except in "
    "<i>without also</i>. <i>Named</i> is the share of clips for which the model was sure enough to give a genre. "
    "A genre's <i>confidence</i> is the mean top score of the clips taken for it: in a well calibrated model it is "
    "close to the precision.</p>"
)
_STYLE = "img { width: 30em; display: block; margin-top: .6em; } .legend b { margin-right: .3em; }"


def write_report(path: Path, results: Sequence[tables.Figures]) -> None:
    results = tables.with_distinct_names(results)
    parts = [f"<p class=lead>{tables.verdict(results, lambda name: f'<strong>{html_name(name)}</strong>')}</p>"]
    parts += [tables.overview(results).as_html(), _LEGEND, *(table.as_html() for table in tables.paired_test(results))]
    relabel = tables.relabel(results)
    parts.append(f"<h2>{relabel.title}</h2>")
    parts.append(relabel._replace(title="").as_html() if relabel.rows else note("None was found."))
    if curves := tables.curves(results):
        parts.append("<h2>Curves</h2>")
    for key, table in curves.items():
        parts += ["<figure>", table.as_html(), _plot(results, key, table.title), "</figure>"]
    for result in results:
        parts += [f"<h2>{html_text(result['name'])}</h2>", tables.per_genre(result).as_html()]
        parts.append(tables.shaded_confusion(result).as_html())
    parts += [
        "<h2>Settings</h2>",
        tables.run(results).as_html(),
        *(table.as_html() for table in tables.settings(results)),
    ]
    write_page(path, "genred evaluation", parts, _STYLE)


def _plot(results: Sequence[tables.Figures], key: str, description: str) -> str:
    """The legend is text of the page, where a name of any length or script reads whole."""
    figure = plots.accuracy_curves([(result["name"], result[key]) for result in results], _ACROSS[key], small=True)
    entries = (
        f'<span><b style="color: {colour}">{symbol}</b>{html_name(result["name"])}</span>'
        for result, (colour, symbol) in zip(results, plots.curve_keys(), strict=False)
    )
    return f"{plots.as_html(figure, description)}<figcaption class=legend>{''.join(entries)}</figcaption>"
