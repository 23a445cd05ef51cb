"""What the parts of a recipe share."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from ..units import Array


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Sample(NamedTuple):
    """(count, width) `rows` to fit on, and each row's genre as an index into the sorted labels."""

    rows: Array
    genres: Array

    @property
    def genre_count(self) -> int:
        return int(self.genres.max()) + 1
