"""Frame features to rows: deltas, stacks of neighbours, and statistics over segments."""

from collections.abc import Hashable
from functools import cache

import numpy as np

from ..common.units import Array
from .batch import Batch
from .frames import sliding

DELTA_REACH = 2


def regression(frames: Array) -> Array:
    """The slope over two frames either side, along axis 1. The result is four frames shorter."""
    slope: Array = frames[:, 4:] - frames[:, :-4]
    slope *= 2
    slope += frames[:, 3:-1]
    slope -= frames[:, 1:-3]
    slope *= 0.1
    return slope


def with_deltas(batch: Batch, key: Hashable, frames: Array, order: int) -> Array:
    """Frames joined with their first `order` derivatives. Each order delays them by DELTA_REACH frames."""
    width = frames.shape[-1]
    for level in range(order):
        joined = batch.with_past((key, "deltas", level), frames, 2 * DELTA_REACH)
        frames = np.concatenate((joined[:, DELTA_REACH:-DELTA_REACH], regression(joined[..., -width:])), axis=-1)
    return frames


def stacked(batch: Batch, key: Hashable, frames: Array, count: int) -> Array:
    """Each frame joined with the `count - 1` before it."""
    if count == 1:
        return frames
    return sliding(batch.with_past((key, "stack"), frames, count - 1), count).reshape(*frames.shape[:2], -1)


@cache
def _averager(count: int) -> Array:
    return np.full(count, 1 / count, np.float32)


def mean_over_frames(by_hop: Array) -> Array:
    """The mean over the last axis but one. A product is several times faster than `mean` on such short axes."""
    mean: Array = _averager(by_hop.shape[-2]) @ by_hop
    return mean


def segment_statistics(batch: Batch, key: Hashable, frames: Array) -> Array:
    """(streams, hops, 2 x width): means, then deviations, over each hop and the one before it.

    A stream's first segment has only one hop to go on.
    """
    by_hop = batch.by_hop(frames)
    mean = mean_over_frames(by_hop)
    centred = by_hop - mean[:, :, None]
    centred *= centred
    moments = batch.with_past((key, "moments"), np.concatenate((mean, mean_over_frames(centred)), axis=-1), 1)
    width = mean.shape[-1]
    statistics: Array = 0.5 * (moments[:, 1:] + moments[:, :-1])
    shift = 0.5 * (moments[:, 1:, :width] - moments[:, :-1, :width])
    np.sqrt(statistics[..., width:] + shift * shift, out=statistics[..., width:])
    return statistics
