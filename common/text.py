"""Text for people: durations, labels, and untrusted text made safe to show."""

import re

# Control characters, line separators, direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """One line that cannot move a terminal's cursor or forge a log entry."""
    line = str(text)
    return line if line.isprintable() else _UNPRINTABLE.sub("\ufffd", line)  # the test is much quicker


def clock(seconds: float) -> str:
    """A position in audio as `m:ss` or `h:mm:ss`."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def heard_as(state: str, genre: str | None) -> str:
    return genre or ("music, unsure" if state == "music" else state)


def cell(text: str) -> str:
    """A CSV cell that a spreadsheet will not take for a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return printable(f"'{text}" if is_formula else text)
