"""What every front end provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from ..common.units import Array
from .batch import Batch


class FrontEndBase(ABC):
    """A frozen dataclass of its settings. It looks at no audio after a hop's end, and keeps its state in the batch.

    Its main output is `rows`. `side_outputs` declares any others, such as tags, each with the names of its columns.
    A model sums those over its window without knowing what they are.
    """

    side_outputs: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    needs_weights: ClassVar[bool] = False

    @abstractmethod
    def process(self, batch: Batch) -> Array:
        """(streams, hops, rows a hop, width) float32."""

    def outputs(self, batch: Batch) -> dict[str, Array]:
        """`rows`, and each of `side_outputs` as (streams, hops, columns)."""
        return {"rows": self.process(batch)}
