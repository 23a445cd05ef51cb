"""The units and limits that every stage counts in, and the arrays that pass between stages."""

from typing import Any, TypeAlias

import numpy as np

RATE = 16_000
HOP = 8_000
HOP_SECONDS = HOP / RATE
MOST_CHANNELS = 64

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
