"""Working through a long sequence a block at a time."""

from collections.abc import Iterator
from typing import Protocol, Self, TypeVar

from .units import HOP, Array


class _Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Self: ...


Sliceable = TypeVar("Sliceable", bound=_Sliceable)


def in_blocks(items: Sliceable, size: int) -> Iterator[Sliceable]:
    """Consecutive slices of `size` items; the last may be shorter. An array's are views along its first axis."""
    return (items[start : start + size] for start in range(0, len(items), size))


def whole_hops(samples: Array) -> Array:
    """(hops, HOP), without a last part that is shorter than a hop."""
    return samples[: len(samples) - len(samples) % HOP].reshape(-1, HOP)
