"""The front end that needs no download: one row a segment, of values that do not depend on level."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..common.units import Array
from .batch import Batch
from .front_end import FrontEndBase
from .harmony import harmony
from .rhythm import rhythm
from .timbre import dynamics, timbre


@dataclass(frozen=True, kw_only=True)
class Texture(FrontEndBase):
    """Timbre, dynamics, rhythm and harmony. The detector uses the same rows, so they come at no further cost."""

    kind: Literal["texture"] = "texture"

    def process(self, batch: Batch) -> Array:
        return batch.shared(_rows)


def _rows(batch: Batch) -> Array:
    return np.concatenate([part(batch) for part in (timbre, dynamics, rhythm, harmony)], axis=-1)[:, :, None]
