"""Libraries of synthetic music, to train on."""

from functools import cache

from .music import music
from .sound import mp3, write


@cache
def _clip(genre, seed):
    return mp3(music(genre, 12, seed=seed))


def write_library(folder, genres):
    """A folder for each genre, with the clips 1.mp3 to 5.mp3."""
    for genre in genres:
        for seed in range(1, 6):
            write(folder / genre / f"{seed}.mp3", _clip(genre, seed))
    return folder
