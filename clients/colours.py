"""One colour for each label, the same on the live page and in reports. Colour is never the only sign."""

import zlib

_FIXED = {
    "ambient": "#5fb0e8",
    "blues": "#3b6fd4",
    "classical": "#8a63c9",
    "country": "#a8742f",
    "disco": "#d9539b",
    "easy-listening": "#e3907f",
    "electronic": "#12a3b4",
    "folk": "#6f7d1c",
    "hiphop": "#e0701b",
    "jazz": "#1f8a70",
    "latin": "#35c795",
    "metal": "#5a4a78",
    "pop": "#c9a50e",
    "punk": "#b41fc4",
    "reggae": "#58a835",
    "rock": "#cf3b3b",
    "soul": "#8f2f5f",
    "unsure": "#8fa3b8",
    "speech": "#5d6b7a",
    "noise": "#9a9184",
    "silence": "#b9bec4",
    "outage": "#7a1f1f",
    "unknown": "#e3e5e8",
}
NOT_GENRES = ("unsure", "speech", "noise", "silence", "outage", "unknown")


def colour(label: str) -> str:
    return _FIXED.get(label) or f"hsl({zlib.crc32(label.encode(errors='replace')) % 360} 55% 45%)"
