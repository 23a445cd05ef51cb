"""What the parts of a recipe share."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from ..common.units import Array


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Sample(NamedTuple):
    """(count, width) `rows` to fit on, and each row's genre as an index into the sorted labels.

    Genres are sampled evenly; `genre_sizes` has their true numbers of clips. `sources` numbers the clip or
    augmented copy that each row came from.
    """

    rows: Array
    genres: Array
    genre_sizes: Array
    sources: Array

    @property
    def genre_count(self) -> int:
        return len(self.genre_sizes)
