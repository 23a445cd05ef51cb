"""How strongly ten seconds of music suggest each tempo, and the tempo that follows from that."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...common.units import Array
from ...features.tempogram import BINS_AN_OCTAVE, SLOWEST, TEMPOS, at_multiples
from ..artifact import read_plain
from ..calibration import softmax
from ..packing import unpack

NETWORK_FILE = Path(__file__).with_name("tempo.joblib")
# A peak takes in the candidates within 3 % of it.
_PEAK = np.array([0.5, 1, 1, 1, 0.5])
_REACH = len(_PEAK) // 2
# The share of the probability that a tempo, its double and its half need between them. Chance gives 0.09.
_STEADY, _STILL_STEADY = 0.17, 0.15
# Other levels of the same metre, in candidates from a tempo.
_METRICAL = np.round(BINS_AN_OCTAVE * np.log2([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 4 / 3, 3 / 2, 2, 3, 4]))


@dataclass(frozen=True, eq=False)
class TempoNetwork:
    """One hidden layer, shared by all candidates. It also sees the candidate itself and the music's texture.

    Those two tell the level at which people would tap, which periodicity alone leaves open.
    """

    of_multiples: Array
    of_candidates: Array
    of_texture: Array
    output: Array

    def hidden(self, multiples: Array, texture: Array) -> Array:
        sums = multiples @ self.of_multiples
        sums += self.of_candidates
        sums += (texture @ self.of_texture)[..., None, :]
        return np.asarray(np.maximum(sums, 0, out=sums))

    def salience(self, tempogram: Array, texture: Array) -> Array:
        """(..., tempos) logits, from a `tempogram` and the mean texture row of its hops."""
        return np.asarray(self.hidden(at_multiples(tempogram), texture) @ self.output)


@cache
def tempo_network() -> TempoNetwork:
    return TempoNetwork(**unpack(read_plain(NETWORK_FILE)))


def pick_tempo(salience: Array, held: float | None = None, *, loyalty: float = 1.0) -> float | None:
    """The likeliest tempo, or None if there is no steady pulse.

    Another level of the `held` tempo's metre replaces it only if that is `loyalty` times as likely.
    """
    probabilities = softmax(salience)
    peaks = np.convolve(probabilities, _PEAK, "same")
    best = int(peaks.argmax())
    if peaks[best % BINS_AN_OCTAVE :: BINS_AN_OCTAVE].sum() < (_STILL_STEADY if held else _STEADY):
        return None
    if held:
        index = round(BINS_AN_OCTAVE * float(np.log2(held / SLOWEST)))
        kept = _near(index).start + int(peaks[_near(index)].argmax())
        if np.abs(best - index - _METRICAL).min() <= _REACH and peaks[kept] * loyalty > peaks[best]:
            best = kept
    weights = probabilities[_near(best)] + 1e-30
    return round(float(TEMPOS[_near(best)] @ weights / weights.sum(dtype=float)), 1)


def _near(index: int) -> slice:
    return slice(max(0, index - _REACH), index + _REACH + 1)
