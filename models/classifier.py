"""Classifying arrays and files without a daemon."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..audio.decode import FILE_HOPS, file_hops
from ..audio.hops import HopCutter
from ..common.blocks import in_blocks
from ..common.units import HOP_SECONDS, MOST_CHANNELS, Array
from ..errors import AudioError
from .catalogue import DEFAULT_MODEL, load_model
from .listener import Listener
from .listening import Listening, Reading
from .model import Model
from .pipeline import admit, listen
from .summary import Summary, Tally
from .tracks.marks import Cue
from .tracks.track import Track

_SAMPLES_AT_ONCE = 1 << 20


class Classifier:
    """Follows one stream that the caller feeds. Give several classifiers one loaded `Model` to share it."""

    def __init__(
        self, model: Model | str | os.PathLike[str] = DEFAULT_MODEL, listening: Listening | None = None
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        self._listening = listening or Listening()
        self.reset()

    def reset(self) -> None:
        """Forget everything heard, to start on another stream."""
        self._cutter = HopCutter()
        self._title: str | None = None
        self._listener = Listener(self.model, self._listening)
        self._listener.tally = self._tally = Tally()

    def feed(self, samples: ArrayLike, rate: float, *, title: str | None = None) -> list[Reading]:
        """Hear a block of any length, and get a reading for each half second that it completes.

        `samples` is (samples,) or (samples, channels): floats within ±1, or 8, 16 or 32-bit integers at full scale.
        `title` is the one that the station shows meanwhile, which helps to find and name its tracks.
        """
        block = np.asarray(samples)
        if block.dtype.kind not in "fiu" or (block.dtype.kind != "f" and block.dtype.itemsize > 4):
            raise AudioError(f"samples must be floats, or integers of at most 32 bits, not {block.dtype}")
        if block.ndim not in (1, 2) or (block.ndim == 2 and not 1 <= block.shape[1] <= MOST_CHANNELS):
            raise AudioError(f"samples must have the shape (samples,) or (samples, channels), not {block.shape}")
        pieces = (np.atleast_2d(piece.T) for piece in in_blocks(block, _SAMPLES_AT_ONCE))
        self._title = title
        return [reading for piece in pieces for reading in self.feed_hops(self._cutter.feed(piece, rate))]

    def feed_hops(self, hops: Array) -> list[Reading]:
        """Like `feed`, for (hops, HOP) audio from `genred.audio`."""
        readings = []
        for block in in_blocks(hops, FILE_HOPS):
            heard = self._listener.hops
            cues = [Cue((heard + count) * HOP_SECONDS, title=self._title) for count in range(1, len(block) + 1)]
            readings += listen([self._listener], block[None], [cues])[0]
        return readings

    def finish(self) -> list[Reading]:
        """At the end of the audio: ends the last track, and gives the reading, if any, that the resampler held back."""
        readings = self.feed_hops(self._cutter.finish())
        self._listener.finish()
        return readings

    def take_tracks(self) -> list[Track]:
        """The tracks that have ended since the last call. An end is known some seconds after it."""
        ended, self._listener.ended = self._listener.ended, []
        return [each.track for each in ended]

    def summary(self) -> Summary:
        """One answer for all that was heard since the start or the last `reset`."""
        return self._tally.summarise(self.model)


def classify_file(path: str | os.PathLike[str], model: Model | str | os.PathLike[str] = DEFAULT_MODEL) -> Summary:
    """One answer for a file. Raises AudioError if it is empty, too short or not audio."""
    loaded = model if isinstance(model, Model) else load_model(model)
    return tally_file(Path(path), loaded).summarise(loaded)


def tally_file(path: Path, model: Model) -> Tally:
    listener = Listener(model, Listening())
    listener.tally = tally = Tally()
    for hops in file_hops(path):
        admit([listener], hops[None], with_boundaries=False)
    return tally
