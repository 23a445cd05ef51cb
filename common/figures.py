"""Tempo, energy and valence as text."""

from typing import Protocol

WIDTH = len("120 bpm E 0.50 V 0.50")


class Described(Protocol):
    """An event, a row of the board or a play."""

    @property
    def tempo(self) -> float | None: ...
    @property
    def energy(self) -> float | None: ...
    @property
    def valence(self) -> float | None: ...


def figure(value: float | None, decimals: int) -> str:
    """Null is empty."""
    return "" if value is None else f"{value:.{decimals}f}"


def figures(music: Described) -> tuple[str, str, str]:
    return figure(music.tempo, 0), figure(music.energy, 2), figure(music.valence, 2)


def in_brief(music: Described) -> str:
    """Such as `124 bpm E 0.72 V 0.40`, which keeps a track's line within 80 columns. What is null is left out."""
    forms = ("{} bpm", "E {}", "V {}")
    return " ".join(form.format(text) for form, text in zip(forms, figures(music), strict=True) if text)
