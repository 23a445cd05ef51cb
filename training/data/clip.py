"""One labelled file."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "valid", "test", "excluded")


@dataclass(frozen=True, slots=True)
class Clip:
    """`artist` and `split` are empty where unknown."""

    path: Path
    genre: str
    artist: str = ""
    split: str = ""


def plain_name(name: str) -> str:
    """The form in which `Rock`, `rock` and ` ROCK ` are one name."""
    decodable = name.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", decodable).lower().split())
