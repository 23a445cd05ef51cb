"""Errors that a user can cure. Each message is one line with the cause and, where there is one, the cure."""

from collections.abc import Iterable


class GenredError(Exception):
    """The work failed."""

    exit_code = 1


class UsageError(GenredError, ValueError):
    """The call or the configuration is wrong."""

    exit_code = 2


class AudioError(GenredError):
    """A file or stream holds no usable audio."""


class ModelError(GenredError):
    """A model file cannot be used."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: its nearest match, or else every choice."""
    import difflib

    known = sorted(choices)
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"


def require_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise UsageError(f"{name} must be between {low:g} and {high:g}, not {value!r}")
