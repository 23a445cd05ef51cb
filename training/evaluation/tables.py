"""An evaluation's figures as tables, for the terminal and the HTML report alike."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ...common.pages import Table, counted, percent
from ...common.text import printable
from .comparison import SIGNIFICANCE

Figures = dict[str, Any]
_MEASURES = ("accuracy", "precision", "recall", "f1", "confidence")
_TERMINAL_SUSPECTS = 20


def with_distinct_names(results: Sequence[Figures]) -> list[Figures]:
    """Recipes of one name are numbered in the order in which they were given."""
    counts = Counter(result["name"] for result in results)
    return [
        result | {"name": f"{result['name']} #{number}"} if counts[result["name"]] > 1 else result
        for number, result in enumerate(results, start=1)
    ]


def verdict(results: Sequence[Figures], shown: Callable[[str], str] = printable) -> str:
    """In a sentence or two. `shown` makes a name safe for where they go."""

    def named(*chosen: Figures) -> str:
        *others, last = (f"{shown(result['name'])} ({percent(result['accuracy'])})" for result in chosen)
        return f"{', '.join(others)} and {last}" if others else last

    best, *rest = sorted(results, key=lambda result: -result["accuracy"])
    if not rest:
        return f"{shown(best['name'])} is right for {best['right']} of {counted(best['clips'], 'clip')}."
    tied = [result for result in rest if result["comparison"]["result"] == "tied"]
    lost = [result for result in rest if result["comparison"]["result"] == "lost"]
    if not tied:
        return f"{named(best)} wins: its lead over {named(*lost)} is more than chance."
    behind = f" Behind the first by more than chance: {named(*lost)}." if lost else ""
    return f"It is a tie between {named(best, *tied)}: on these clips the difference could be chance.{behind}"


def paired_test(results: Sequence[Figures]) -> list[Table]:
    if len(results) < 2:
        return []
    rows = []
    for result in results:
        test = result["comparison"]
        if test["is_best"]:
            best = result["name"]
        else:
            p = f"{test['p']:.3f}" if test["p"] >= 0.001 else "<0.001"
            rows.append([result["name"], test["result"], str(test["only_this_right"]), str(test["only_best_right"]), p])
    note = f"Counts are of clips. A p under {SIGNIFICANCE} is more than chance, by an exact paired permutation test."
    return [
        Table(f"Against the best, {best}", ["", "result", "only it right", "only the best right", "p"], rows, 2, note)
    ]


def overview(results: Sequence[Figures]) -> Table:
    has_also = any(result["clips_with_also"] for result in results)
    rows = [
        [
            result["name"],
            f"{result['right']}/{result['clips']}",
            percent(result["accuracy"]),
            _span(result["interval"]),
            *([percent(result["accuracy_without_also"])] if has_also else []),
            percent(result["top2_accuracy"]),
            percent(result["named"]),
            percent(result["accuracy_when_named"]),
            "-" if result["calibration_error"] is None else f"{result['calibration_error']:.3f}",
        ]
        for result in results
    ]
    headings = ["", "right", "accuracy", "95% interval", *(["without also"] if has_also else [])]
    headings += ["top 2", "named", "right if named", "calibration error"]
    return Table(f"Method: {results[0]['method']}", headings, rows)


def per_genre(result: Figures) -> Table:
    rows = [
        [genre, str(row["clips"]), *(percent(row[key]) for key in _MEASURES), _span(row["recall_interval"])]
        for genre, row in result["per_genre"].items()
    ]
    rows.append(["mean", "", *(percent(result["mean"][key]) for key in _MEASURES), ""])
    headings = ["genre", "clips", "accuracy", "precision", "recall", "F1", "confidence", "recall's interval"]
    return Table(f"{result['name']}: each genre against the rest", headings, rows)


def confusion(result: Figures) -> Table:
    matrix = result["confusion"]
    rows = [
        [f"{number} {genre}", *(str(count or ".") for count in counts)]
        for number, (genre, counts) in enumerate(zip(matrix["rows"], matrix["counts"], strict=True), start=1)
    ]
    headings = ["", *map(str, range(1, len(rows) + 1)), *matrix["columns"][len(rows) :]]
    return Table(f"{result['name']}: true genre (row) and top score (column)", headings, rows)


def shaded_confusion(result: Figures) -> Table:
    """With whole names over the columns, for which a terminal has no room."""
    matrix = result["confusion"]
    rows = [
        [genre, *(str(count or ".") for count in counts)]
        for genre, counts in zip(matrix["rows"], matrix["counts"], strict=True)
    ]
    shades = [[count / sum(counts) for count in counts] for counts in matrix["counts"]]
    return Table(
        "Confusion: what each genre's clips were taken for", ["genre", *matrix["columns"]], rows, shades=shades
    )


def curve(results: Sequence[Figures], key: str, title: str) -> Table:
    points = sorted({point for result in results for point in result[key]})
    rows = [[result["name"], *(percent(result[key].get(point)) for point in points)] for result in results]
    return Table(title, ["", *map(str, points)], rows)


def curves(results: Sequence[Figures]) -> dict[str, Table]:
    titles = {
        "accuracy_by_window_seconds": "Accuracy by window length in seconds",
        "learning_curve": "Accuracy by number of training clips",
    }
    return {key: curve(results, key, title) for key, title in titles.items() if any(result[key] for result in results)}


def relabel(results: Sequence[Figures], most_suspects: int | None = None) -> Table:
    files = results[0]["relabel"]
    suspects = [file for file in files if file["problem"] == "suspect"]
    shown = [file for file in files if file["problem"] != "suspect"] + suspects[:most_suspects]
    rows = [[file["path"], file["genre"], _reason(file, len(results))] for file in shown]
    note = f"And {len(files) - len(shown)} more, which --report and --json list." if len(shown) < len(files) else ""
    return Table("Files to relabel", ["file", "labelled", "why"], rows, text_columns=3, note=note)


def _reason(file: Figures, recipes: int) -> str:
    reasons = []
    if "copies" in file:
        reasons.append("same audio as " + ", ".join(f"{copy['path']} ({copy['genre']})" for copy in file["copies"]))
    if "error" in file:
        unreadable = file["problem"] == "unreadable"
        reasons.append(f"unreadable, and left out of the figures: {file['error']}" if unreadable else file["error"])
    if "taken_for" in file:
        agreeing = f", {file['recipes']} of {recipes} recipes" if recipes > 1 else ""
        reasons.append(f"sounds like {file['taken_for']} (score {file['confidence']:.0%}{agreeing})")
    return "; ".join(reasons)


def run(results: Sequence[Figures]) -> Table:
    first = results[0]
    values = first["run"] | {"method": first["method"], "genres not scored": first["left_out"] or None}
    rows = [
        [key.replace("_", " "), ", ".join(value) if isinstance(value, list) else str(value)]
        for key, value in values.items()
        if value is not None
    ]
    return Table("This run", ["setting", "value"], rows, text_columns=2)


def settings(results: Sequence[Figures]) -> list[Table]:
    """Each recipe's sections, with their values as `--set` takes them."""
    tables = []
    for result in results:
        rows = [
            [
                section,
                ", ".join(
                    f"{key}={json.dumps(value, ensure_ascii=False)}"
                    for key, value in values.items()
                    if value is not None
                ),
            ]
            for section, values in result["settings"].items()
            if isinstance(values, dict)
        ]
        if rows:
            tables.append(Table(result["name"], ["section", "settings"], rows, text_columns=2))
    return tables


def for_terminal(results: Sequence[Figures]) -> str:
    """The verdict comes last, where it stays in view."""
    results = with_distinct_names(results)
    tables = [table(result) for result in results for table in (per_genre, confusion)]
    tables += [
        *curves(results).values(),
        relabel(results, _TERMINAL_SUSPECTS),
        overview(results),
        *paired_test(results),
    ]
    texts = [table.as_text() for table in tables if table.rows]
    return "\n\n".join([*texts, verdict(results)] if len(results) > 1 else texts)


def _span(bounds: Sequence[float]) -> str:
    return f"{100 * bounds[0]:.0f}-{100 * bounds[1]:.0f}%"
