"""Learning vector quantisation with optimised learning rates (OLVQ1), as in LVQ_PAK (Kohonen et al., 1996)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...common.units import Array
from ...models.quantisers import Codebook, NearestVote
from ..settings import Sample, Settings
from ..workers import one_thread

_ROWS_A_PROTOTYPE = 5
_START_NEIGHBOURS = 5
# These bound the search for starting points in a large sample.
_MOST_VOTERS = 20_000
_CANDIDATES_A_PROTOTYPE = 8
_FEWEST_CANDIDATES = 500


class Olvq1(Settings):
    """With `output = "votes"` each row votes by its `neighbours` nearest prototypes; otherwise it counts as a word."""

    kind: Literal["olvq1"]
    prototypes: int = Field(500, ge=2, le=20_000)
    neighbours: int = Field(1, ge=1, le=50)
    start: Literal["even", "proportional"] = "even"
    rate: float = Field(0.3, gt=0, lt=1)
    steps_a_prototype: int = Field(40, ge=1, le=10_000)
    output: Literal["votes", "histogram"] = "votes"
    supervised: ClassVar[bool] = True

    def fit(self, sample: Sample, seed: int, threads: int = 1) -> Codebook | NearestVote:
        random = np.random.default_rng(seed)
        chosen = self._starting_rows(sample, random)
        genres = sample.genres[chosen]
        steps = self.steps_a_prototype * len(chosen)
        order = np.concatenate([random.permutation(len(sample.rows)) for _ in range(-(-steps // len(sample.rows)))])
        codebook = Codebook(learn(sample.rows[chosen], genres, sample, order[:steps], self.rate))
        return codebook if self.output == "histogram" else NearestVote(codebook, genres, self.neighbours)

    def _starting_rows(self, sample: Sample, random: np.random.Generator) -> Array:
        """Rows that their neighbours classify rightly. Where a genre has too few, the others take up its share."""
        from sklearn.neighbors import KNeighborsClassifier

        total = max(sample.genre_count, min(self.prototypes, len(sample.rows) // _ROWS_A_PROTOTYPE))
        shares = np.ones(sample.genre_count) if self.start == "even" else sample.genre_sizes
        voters = random.permutation(len(sample.rows))[:_MOST_VOTERS]
        vote = KNeighborsClassifier(min(_START_NEIGHBOURS, len(voters)), algorithm="brute")
        vote.fit(sample.rows[voters], sample.genres[voters])
        rows, turns = [], []
        for genre, share in enumerate(shares / shares.sum()):
            candidates = random.permutation(np.flatnonzero(sample.genres == genre))
            candidates = candidates[: max(_FEWEST_CANDIDATES, round(_CANDIDATES_A_PROTOTYPE * share * total))]
            with one_thread():
                right = candidates[vote.predict(sample.rows[candidates]) == genre]
            rows.append(right if len(right) else candidates[:1])
            turns.append(np.arange(len(rows[-1])) / share)
        return np.concatenate(rows)[np.argsort(np.concatenate(turns), kind="stable")[:total]]


def learn(prototypes: Array, genres: Array, sample: Sample, order: Array, first_rate: float) -> Array:
    """Move the nearest prototype towards each row of its own genre and away from others, each at its own rate."""
    prototypes = prototypes.copy()
    half_norms = 0.5 * np.vecdot(prototypes, prototypes)
    rates = [first_rate] * len(prototypes)
    for index in order:
        row = sample.rows[index]
        winner = (prototypes @ row - half_norms).argmax()
        step = rates[winner] if genres[winner] == sample.genres[index] else -rates[winner]
        moved = prototypes[winner]
        moved += step * (row - moved)
        half_norms[winner] = 0.5 * (moved @ moved)
        rates[winner] = min(first_rate, rates[winner] / (1 + step))
    return prototypes
