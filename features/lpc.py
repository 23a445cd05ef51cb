"""Linear prediction by the autocorrelation method."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..common.units import Array
from ..errors import require_range
from .batch import Batch
from .frames import hamming, raw_frames, taper
from .framewise import Framewise

# White noise 50 dB down keeps the recursion stable on pure tones and on bands that a codec has emptied.
NOISE_FLOOR = 1e-5


def autocorrelation(frames: Array, order: int) -> Array:
    """(order + 1, count) lags of (count, length) frames, each of which ends in `order` zeros."""
    length = frames.shape[1] - order
    item = frames.itemsize
    shifted = np.ndarray((len(frames), order + 1, length), frames.dtype, frames, 0, (frames.strides[0], item, item))
    return np.ascontiguousarray(np.vecdot(shifted, frames[:, None, :length]).T, np.float64)


def levinson_durbin(lags: Array) -> Array:
    """(order, count) coefficients a, such that x[n] is predicted by the sum of a[i] x[n - 1 - i].

    It runs in float64: the recursion magnifies rounding by the spectrum's dynamic range.
    """
    predictor = np.zeros((len(lags) - 1, lags.shape[1]))
    error = lags[0] * (1 + NOISE_FLOOR) + 1e-30
    for step in range(len(predictor)):
        reflection = (lags[step + 1] - np.einsum("ij,ij->j", predictor[:step], lags[step:0:-1])) / error
        predictor[:step] -= reflection * predictor[:step][::-1]
        predictor[step] = reflection
        error *= 1 - reflection * reflection
    return predictor


def cepstra(predictor: Array) -> Array:
    """The all-pole model's cepstral coefficients 1 to `order`, in the predictor's shape."""
    result = predictor.copy()
    for n in range(1, len(predictor)):
        result[n] += np.einsum("i,ij,ij->j", np.arange(1, n + 1) / (n + 1), result[:n], predictor[:n][::-1])
    return result


@dataclass(frozen=True, kw_only=True)
class Lpc(Framewise):
    """`order` predictor coefficients a frame, or as many LPC cepstra."""

    kind: Literal["lpc"] = "lpc"
    order: int = 12
    cepstra: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("order", self.order, 1, 64)

    def describe_frames(self, batch: Batch) -> Array:
        frames = batch.shared(raw_frames, self.length, self.step)
        tapered = taper(frames, hamming(self.length), preemphasis=self.preemphasis, size=self.length + self.order)
        predictor = levinson_durbin(autocorrelation(tapered.reshape(-1, tapered.shape[-1]), self.order))
        values = cepstra(predictor) if self.cepstra else predictor
        return np.ascontiguousarray(values.T, np.float32).reshape(batch.streams, -1, self.order)
