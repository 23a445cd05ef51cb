"""What tells one recording from another. Texture leaves out key, tuning and exact tempo, since genres have none."""

import numpy as np

from ..common.units import Array
from .batch import Batch
from .harmony import long_spectrum
from .rhythm import onset_autocorrelation
from .rows import mean_over_frames
from .texture import Texture

# Where each part lies in a signature.
TEXTURE, SPECTRUM, PERIODICITY = slice(0, 332), slice(332, 948), slice(948, 1140)


def signature(batch: Batch) -> Array:
    """(streams, hops, width): the texture row, the hop's fine log spectrum, and its onsets' autocorrelation."""
    spectrum = np.log(mean_over_frames(batch.by_hop(batch.shared(long_spectrum))))
    periodicity = mean_over_frames(batch.shared(onset_autocorrelation))
    return np.concatenate((Texture().process(batch)[:, :, 0], spectrum, periodicity), axis=-1)
