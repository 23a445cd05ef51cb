"""A recording as a list of tracks."""

from pathlib import Path
from typing import NamedTuple

from ...audio.decode import file_hops
from ...protocol import State
from ..classifier import Classifier
from ..listening import Listening, Reading
from ..model import Model
from ..summary import Summary
from ..timeline import Stretch, stretches
from .airtime import Airtime
from .track import Track


class TrackList(NamedTuple):
    """`breaks` are the stretches without music. `totals` are seconds by state and genre, the largest first."""

    summary: Summary
    tracks: list[Track]
    breaks: list[Stretch]
    totals: dict[tuple[State, str | None], float]


def file_tracks(path: Path, model: Model, listening: Listening) -> TrackList:
    classifier, airtime, tracks = Classifier(model, listening), Airtime(), list[Track]()

    def book(readings: list[Reading]) -> list[Reading]:
        airtime.add(readings, ended := classifier.take_tracks())
        tracks.extend(ended)
        return readings

    heard = stretches(reading for hops in file_hops(path) for reading in book(classifier.feed_hops(hops)))
    book(classifier.finish())
    return TrackList(classifier.summary(), tracks, [each for each in heard if each.state != "music"], airtime.totals())
