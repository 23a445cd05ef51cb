"""One labelled file."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "valid", "test", "excluded")
NOT_AN_ARTIST = {"unknown", "unknown artist", "various", "various artists", "va", "compilations", "n/a"}


@dataclass(frozen=True, slots=True)
class Clip:
    """`also` is a second acceptable genre. It, `artist` and `split` are empty where unknown.

    `further` has any acceptable genres after those two, for a track that is in three playlists or more.
    """

    path: Path
    genre: str
    artist: str = ""
    split: str = ""
    also: str = ""
    further: tuple[str, ...] = ()

    def accepts(self, genre: str | None) -> bool:
        return bool(genre) and genre in (self.genre, self.also, *self.further)


def plain_name(name: str) -> str:
    """The form in which `Rock`, `rock` and ` ROCK ` are one name."""
    decodable = name.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", decodable).lower().split())
