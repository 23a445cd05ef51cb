"""TreeQ: a vector quantiser that is a maximum mutual information tree (Foote, 1997)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...models.quantisers import Tree
from ..settings import Sample, Settings

_ROWS_A_LEAF = 20


class TreeCells(Settings):
    """Grown best-first to `leaves` cells: each split is the one that tells most about the genre."""

    kind: Literal["tree"]
    leaves: int = Field(500, ge=2, le=20_000)
    smallest_leaf: int = Field(1, ge=1)
    supervised: ClassVar[bool] = True
    output: ClassVar[str] = "histogram"

    def fit(self, sample: Sample, seed: int, threads: int = 1) -> Tree:
        from sklearn.tree import DecisionTreeClassifier

        # The fall in entropy at a split is its mutual information with the genre.
        grower = DecisionTreeClassifier(
            criterion="entropy",
            max_leaf_nodes=max(2, min(self.leaves, len(sample.rows) // _ROWS_A_LEAF)),
            min_samples_leaf=self.smallest_leaf,
            random_state=seed,
        )
        grown = grower.fit(sample.rows, sample.genres).tree_
        is_leaf = grown.children_left < 0
        order = np.concatenate((np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)[::-1]))
        renumbered = np.argsort(order)
        children = np.column_stack((grown.children_left, grown.children_right))
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
        columns = np.maximum(grown.feature, 0)
        return Tree(
            columns[order], grown.threshold[order].astype(np.float32), renumbered[children[order]], int(is_leaf.sum())
        )
