"""What `classify` found in a file, as text, JSON, CSV and labels."""

import csv
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from ..common.figures import WIDTH, figure, in_brief
from ..common.text import cell, clock, heard_as, printable
from ..errors import AudioError
from ..library.analysis import Result
from ..library.index import Entry
from ..models.summary import Summary
from ..models.timeline import Stretch
from ..models.tracks.recording import TrackList
from ..models.tracks.track import Track
from .collection import buffer_output
from .running import note

_LABEL_WIDTH = len("unsure (nearest: easy-listening)")
_RESULT_COLUMNS = ("state", "genre", "confidence", "nearest", "tempo", "energy", "valence", "seconds")


@dataclass
class Segmentation:
    """A recording split into tracks, or into stretches of one label.

    `fields` join the summary's in JSON, and `lines` follow it in text. `stretches` are for labels and plots, and each
    has one of the `results`. A plot of tracks also shows the `breaks`.
    """

    summary: Summary
    stretches: list[Stretch]
    results: list[Result]
    fields: dict[str, Any]
    lines: list[str]
    breaks: list[Stretch] = field(default_factory=list)

    @classmethod
    def of_timeline(cls, timeline: tuple[Summary, list[Stretch]]) -> Self:
        summary, stretches = timeline
        results = [Result(each.state, each.end - each.start, each.genre, each.confidence) for each in stretches]
        fields = {"timeline": list(map(vars, stretches))}
        return cls(summary, stretches, results, fields, list(map(_stretch_line, stretches)))

    @classmethod
    def of_tracks(cls, track_list: TrackList) -> Self:
        summary, tracks, breaks, totals = track_list
        fields = {
            "tracks": list(map(vars, tracks)),
            "totals": [
                {"state": state, "genre": genre, "seconds": length} for (state, genre), length in totals.items()
            ],
        }
        lines = [*map(_track_line, tracks), "  totals"]
        lines += [
            f"  {clock(seconds):>12} {seconds / summary.seconds:8.1%}  {heard_as(*label)}"
            for label, seconds in totals.items()
        ]
        stretches = [Stretch(track.start, track.end, "music", track.genre, track.confidence) for track in tracks]
        return cls(summary, stretches, list(map(_track_result, tracks)), fields, lines, breaks)


class ClassifyReport:
    """Prints each file's result in one form, as soon as it is known."""

    def __init__(self, form: Literal["text", "json", "csv", "audacity"]) -> None:
        buffer_output()
        self.has_failed = False
        self._form = form
        self._table = csv.writer(sys.stdout, lineterminator="\n")
        self._columns: tuple[str, ...] = ()

    def show_entry(self, entry: Entry) -> None:
        """For JSON, ask the index for the part "summary", which it puts in the entry's `detail`."""
        name, result = entry.name, entry.result
        if self._form == "csv":
            self._start_table()
        if isinstance(result, AudioError):
            self._show_error(name, result)
        elif self._form == "json":
            # Decoding and encoding a library's scores would take longer than all the rest.
            sys.stdout.write(f'{{"path": {json.dumps(name)}, {entry.detail[1:].decode()}\n')
        elif self._form == "csv":
            self._table.writerow((cell(name), *_cells(result), ""))
        else:
            sys.stdout.write(_file_line(name, result) + "\n")
        if entry.is_new:
            sys.stdout.flush()

    def show_segmentation(self, path: Path, found: Segmentation | AudioError) -> None:
        name = str(path)
        if self._form == "csv":
            self._start_table("start", "end")
        if isinstance(found, AudioError):
            self._show_error(name, found)
        elif self._form == "json":
            print(json.dumps({"path": name, **vars(found.summary), **found.fields}))
        elif self._form == "csv":
            for part, result in zip(found.stretches, found.results, strict=True):
                self._table.writerow((cell(name), figure(part.start, 1), figure(part.end, 1), *_cells(result), ""))
        elif self._form == "audacity":
            sys.stdout.writelines(
                f"{each.start:.6f}\t{each.end:.6f}\t{printable(each.label)}\n" for each in found.stretches
            )
        else:
            print(_file_line(name, Result.of(found.summary)), *map(printable, found.lines), sep="\n")
        sys.stdout.flush()

    def _start_table(self, *positions: str) -> None:
        if not self._columns:
            self._columns = ("path", *positions, *_RESULT_COLUMNS, "error")
            self._table.writerow(self._columns)

    def _show_error(self, name: str, error: AudioError) -> None:
        self.has_failed = True
        if self._form == "json":
            print(json.dumps({"path": name, "error": str(error)}))
        elif self._form == "csv":
            self._table.writerow((cell(name), *[""] * (len(self._columns) - 2), cell(str(error))))
        else:
            sys.stdout.flush()
            note(f"genred: {name}: {error}")


def _cells(result: Result) -> tuple[str, ...]:
    genres = cell(result.genre or ""), figure(result.confidence, 3), cell(result.nearest or "")
    figures = figure(result.tempo, 1), figure(result.energy, 3), figure(result.valence, 3), figure(result.seconds, 1)
    return result.state, *genres, *figures


def _track_result(track: Track) -> Result:
    nearest = max(track.scores, key=track.scores.__getitem__, default=None)
    figures = track.tempo, track.energy, track.valence
    return Result("music", track.end - track.start, track.genre, track.confidence, nearest, *figures)


def _with_figures(result: Result, unscored: str) -> str:
    if result.genre:
        label = f"{result.genre} {result.confidence:.0%}"
    else:
        label = f"unsure (nearest: {result.nearest})" if result.state == "music" and result.nearest else unscored
    return f"{label:<{_LABEL_WIDTH}} {in_brief(result):>{WIDTH}}".rstrip()


def _file_line(name: str, result: Result) -> str:
    return printable(f"{_with_figures(result, result.state):<{_LABEL_WIDTH + WIDTH + 2}} {name}")


def _stretch_line(stretch: Stretch) -> str:
    confidence = "" if stretch.confidence is None else f" {stretch.confidence:.0%}"
    return f"  {clock(stretch.start):>8} {clock(stretch.end):>8}  {stretch.label}{confidence}"


def _track_line(track: Track) -> str:
    label = _with_figures(_track_result(track), "unsure")
    return f"  {track.track:>3} {clock(track.start):>8} {clock(track.end):>8}  {label}"
