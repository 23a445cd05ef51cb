"""Giving a play the genre that a person says it has."""

import sqlite3

from ...common.genres import genre_key
from . import plays, schema
from .plays import Play
from .settling import settle


def correct(database: sqlite3.Connection, play: Play, genre: str) -> Play:
    """Its airtime follows. Call this inside the transaction in which `play` was read."""
    corrected = play.corrected(genre)
    plays.rewrite(database, [play], [corrected])
    settle(database, play.stream, play.start, play.end)
    return corrected


def known_spelling(database: sqlite3.Connection, play: Play, genre: str) -> str:
    """As the model or an earlier correction has it, so that "hip-hop" does not split the airtime of "hiphop"."""
    known = [*play.scores, play.corrected_from or play.genre, *corrected_genres(database)]
    return genre if genre in known else next((each for each in known if genre_key(each) == genre_key(genre)), genre)


def corrected_genres(database: sqlite3.Connection) -> list[str]:
    if not schema.has_plays(database):
        return []
    return [genre for (genre,) in database.execute("SELECT DISTINCT genre FROM plays WHERE corrected_from IS NOT NULL")]
