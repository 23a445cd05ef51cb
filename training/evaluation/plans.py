"""How a library is divided into clips to fit on and clips to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.units import Array
from ...errors import UsageError, require_range
from ..data.clip import Clip
from ..data.feature_store import Survey
from ..data.folds import genre_indices, group_clips, held_out_parts, held_out_share
from ..data.library import for_training, learnable
from ..fit import Vocabulary
from ..workers import ALONE, Workers

DEFAULT_FOLDS = 5


class Split(NamedTuple):
    """`groups` has a number for each training clip, as from `group_clips`. A `vocabulary` is as in `fit`."""

    training: list[Clip]
    groups: Array
    held_out: list[Clip]
    vocabulary: Vocabulary | None = None


@dataclass(frozen=True, kw_only=True)
class Plan:
    """With none of `folds`, `holdout` and `split`: the manifest's split if it has test rows, else five folds."""

    folds: int | None = None
    holdout: float | None = None
    split: bool = False
    by_artist: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.folds is not None) + (self.holdout is not None) + self.split > 1:
            raise UsageError("choose only one of --folds, --holdout and --split")
        if self.folds is not None:
            require_range("--folds", self.folds, 2, 100)
        if self.holdout is not None:
            require_range("--holdout", self.holdout, 0.01, 0.95)

    def clips_used(self, library: Sequence[Clip], workers: Workers = ALONE) -> list[Clip]:
        """Without the genres that have too few files to fit on."""
        if not self._uses_split(library):
            return learnable(library, workers)
        clips = [clip for clip in library if clip.split != "excluded"]
        kept = learnable(for_training(clips), workers, expected={clip.genre for clip in clips})
        if not any(clip.split == "test" for clip in library):
            raise UsageError("--split needs a manifest with test rows in its split column; or use --folds")
        return _of_genres(clips, {clip.genre for clip in kept})

    def divide(self, clips: Sequence[Clip], survey: Survey, workers: Workers = ALONE) -> tuple[list[Split], str]:
        """The splits, and in words how they were made. Unreadable files and genres too small to split are in none."""
        uses_split = self._uses_split(clips)
        usable = for_training(survey.musical) if uses_split else survey.musical
        genres = {clip.genre for clip in learnable(usable, workers, expected={clip.genre for clip in clips})}
        clips = [clip for clip in clips if clip.path in survey.fingerprints]
        while True:
            splits, method = self._divide(_of_genres(clips, genres), survey, uses_split)
            scored = {clip.genre for split in splits for clip in split.held_out}
            if uses_split and not scored:
                raise UsageError("no test row is both readable and of a genre that can be learnt; add some")
            if uses_split or scored == genres:
                return splits, method
            missed = sorted(genres - scored)
            if len(genres := scored) < 2:
                raise UsageError(
                    f"{', '.join(missed)}: too few artists or files to hold any out; add more, or try --ignore-artists"
                )
            for genre in missed:
                workers.report(f"left out the genre {genre!r}: it has too few artists or recordings to hold any out")

    def _divide(self, clips: Sequence[Clip], survey: Survey, uses_split: bool) -> tuple[list[Split], str]:
        groups, lone = group_clips(clips, survey.fingerprints, by_artist=self.by_artist)
        genres = genre_indices(clips)
        known = sum(bool(clip.artist) for clip in clips)
        if not self.by_artist or not known:
            artists = f"artists {'ignored' if known else 'unknown'}, which can flatter by 10 points or more"
        else:
            artists = f"artists kept apart (known for {known} of {len(clips)} clips)"
            artists += f", except in {', '.join(lone)}, with one artist each" if lone else ""
        if uses_split:
            masks = [np.array([clip.split == "test" for clip in clips])]
            trained = {clip.artist for clip in clips if clip.split != "test"} - {""}
            shared = sum(clip.artist in trained for clip in clips if clip.split == "test")
            method = "the manifest's split; " + (
                f"{shared} test clips share an artist with training" if known else artists
            )
        elif self.holdout:
            masks = [held_out_share(genres, groups, self.holdout, self.seed)]
            method = f"{masks[0].mean():.0%} held out; {artists}"
        else:
            masks = held_out_parts(genres, groups, self.folds or DEFAULT_FOLDS, self.seed)
            method = f"{len(masks)} folds; {artists}"
        musical = np.array([clip.path not in survey.skipped for clip in clips])
        if not uses_split:
            # Files with no music are scored but not learnt from, so they cannot be all that a genre keeps.
            masks = [mask & np.isin(genres, genres[musical & ~mask]) for mask in masks]
        return [
            Split(_pick(clips, musical & ~mask), groups[musical & ~mask], _pick(clips, mask)) for mask in masks
        ], method

    def _uses_split(self, clips: Sequence[Clip]) -> bool:
        return self.split or (not self.folds and not self.holdout and any(clip.split == "test" for clip in clips))


def _of_genres(clips: Sequence[Clip], genres: set[str]) -> list[Clip]:
    return [clip for clip in clips if clip.genre in genres]


def _pick(clips: Sequence[Clip], mask: Array) -> list[Clip]:
    return [clips[index] for index in np.flatnonzero(mask).tolist()]
