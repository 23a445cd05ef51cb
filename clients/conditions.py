"""Thresholds with hysteresis on a stream's values, as in `watch --when 'energy>0.7'`."""

import operator
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from ..errors import UsageError, suggest
from ..protocol import QUIETEST_DB
from .board import Row


class _Scale(NamedTuple):
    field: str
    low: float
    high: float
    hysteresis: float
    unit: str = ""


_SCALES = {
    "tempo": _Scale("tempo", 0, 300, 4, " beats a minute"),
    "energy": _Scale("energy", 0, 1, 0.05),
    "valence": _Scale("valence", 0, 1, 0.05),
    "confidence": _Scale("confidence", 0, 1, 0.05),
    "level": _Scale("level_db", QUIETEST_DB, 0, 6, " dBFS"),
}
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_CONDITION = re.compile(rf"\s*(\w+)\s*([<>]=?)\s*({_NUMBER})\s*(?::\s*({_NUMBER})\s*)?", re.ASCII)


@dataclass(frozen=True)
class Condition:
    """A Schmitt trigger: it begins at `threshold`, and then holds as far as `release`. Null meets no condition."""

    field: str
    comparison: str
    threshold: float
    release: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `energy>0.7`, or `energy>0.7:0.5` with a release of its own."""
        if not (match := _CONDITION.fullmatch(text)):
            raise UsageError(f"{text!r} is not a condition; write it in quotes, like 'energy>0.7', with <, >, <= or >=")
        name, comparison, threshold = match[1].lower(), match[2], float(match[3])
        if not (scale := _SCALES.get(name)):
            raise UsageError(f"a condition cannot test {name!r}; {suggest(name, _SCALES)}")
        compare = _COMPARISONS[comparison]
        met_end, unmet_end = (scale.high, scale.low) if ">" in comparison else (scale.low, scale.high)
        # Near the end of the scale there is less hysteresis, or the condition could never end.
        hysteresis = max(-scale.hysteresis, min((unmet_end - threshold) / 2, scale.hysteresis))
        release = float(match[4]) if match[4] else round(threshold + hysteresis, 9)
        its_range = f"{name} runs from {scale.low:g} to {scale.high:g}{scale.unit}"
        if not all(scale.low <= value <= scale.high for value in (threshold, release)):
            raise UsageError(f"{text!r} is out of range; {its_range}")
        if not compare(met_end, threshold):
            raise UsageError(f"{text!r} can never hold; {its_range}")
        if release != threshold and compare(release, threshold):
            side = "below" if ">" in comparison else "above"
            raise UsageError(f"{text!r} would end before it begins; put the second number {side} the first")
        return cls(scale.field, comparison, threshold, release)

    def holds(self, row: Row, *, already: bool) -> bool:
        value: float | None = getattr(row, self.field)
        return value is not None and _COMPARISONS[self.comparison](value, self.release if already else self.threshold)
