"""What the front ends that describe short frames have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

from ..common.units import HOP, RATE, Array
from ..errors import UsageError, require_range
from .batch import Batch
from .front_end import FrontEndBase
from .rows import segment_statistics, stacked, with_deltas


@dataclass(frozen=True, kw_only=True)
class Framewise(FrontEndBase):
    """Frames of `window_ms`, one every `step_ms`. A row is a segment's statistics, or `stack` frames side by side."""

    window_ms: float = 25.0
    step_ms: float = 12.5
    preemphasis: float = 0.0
    deltas: int = 1
    rows: Literal["segments", "frames"] = "segments"
    stack: int = 1

    def __post_init__(self) -> None:
        require_range("window_ms", self.window_ms, 5, 500)
        require_range("step_ms", self.step_ms, 2.5, 250)
        require_range("preemphasis", self.preemphasis, 0, 1)
        require_range("deltas", self.deltas, 0, 2)
        require_range("stack", self.stack, 1, 20)
        if HOP % self.step or self.step != self.step_ms * RATE / 1000:
            steps = ", ".join(f"{1000 * step / RATE:g}" for step in range(80, 2001) if HOP % step == 0)
            raise UsageError(f"step_ms must divide the 500 ms hop, which {self.step_ms:g} does not; use one of {steps}")
        if self.stack > 1 and self.rows == "segments":
            raise UsageError("stack joins neighbouring frames, so it needs rows = 'frames'")

    @property
    def length(self) -> int:
        return round(self.window_ms * RATE / 1000)

    @property
    def step(self) -> int:
        return round(self.step_ms * RATE / 1000)

    @abstractmethod
    def describe_frames(self, batch: Batch) -> Array:
        """(streams, frames, coefficients)."""

    def process(self, batch: Batch) -> Array:
        frames = with_deltas(batch, self, self.describe_frames(batch), self.deltas)
        if self.rows == "segments":
            return segment_statistics(batch, self, frames)[:, :, None]
        return batch.by_hop(stacked(batch, self, frames, self.stack))
