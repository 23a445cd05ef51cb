"""Stratified splits with an artist filter: no artist or recording is on both sides, which would flatter."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import scipy

from ...common.units import Array
from .clip import Clip


def genre_indices(clips: Sequence[Clip]) -> Array:
    """Each clip's index into the sorted genres."""
    return np.unique([clip.genre for clip in clips], return_inverse=True)[1]


def also_indices(clips: Sequence[Clip]) -> Array:
    """Like `genre_indices`, for each clip's second genre. Where that is none of the genres, it is the first again."""
    index = {genre: number for number, genre in enumerate(sorted({clip.genre for clip in clips}))}
    return np.array([index.get(clip.also, index[clip.genre]) for clip in clips])


def balanced_subset(genres: Array, most: int, seed: int) -> Array:
    """Sorted indices of at most `most` random items, taken from the genres in turn."""
    order = np.random.default_rng(seed).permutation(len(genres))
    turn = np.empty(len(genres))
    for genre in np.unique(genres):
        members = order[genres[order] == genre]
        turn[members] = np.arange(len(members))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def group_clips(clips: Sequence[Clip], fingerprints: Mapping[Path, str], *, by_artist: bool) -> tuple[Array, list[str]]:
    """A group number for each clip, and the genres whose one artist could not be kept apart.

    Copies of one recording share a group, and so do one artist's clips. A blank artist is a group of its own.
    """
    artists: dict[str, set[str]] = {}
    for clip in clips:
        artists.setdefault(clip.genre, set()).add(clip.artist)
    lone = sorted(genre for genre, names in artists.items() if by_artist and len(names) == 1 and "" not in names)
    links = []
    first_with: dict[tuple[str, str], int] = {}
    for index, clip in enumerate(clips):
        links.append((index, first_with.setdefault(("audio", fingerprints.get(clip.path, str(clip.path))), index)))
        if by_artist and clip.artist and clip.genre not in lone:
            links.append((index, first_with.setdefault(("artist", clip.artist), index)))
    graph = scipy.sparse.coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(clips), len(clips)))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1], lone


def held_out_parts(genres: Array, groups: Array, count: int, seed: int) -> list[Array]:
    """Up to `count` masks of held-out clips, with genres spread evenly. What remains always has every genre."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    count = min(count, len(np.unique(groups)), int(np.bincount(genres).max()))
    if count < 2:
        return []
    ungrouped = len(np.unique(groups)) == len(groups)
    folds = (StratifiedKFold if ungrouped else StratifiedGroupKFold)(count, shuffle=True, random_state=seed)
    parts = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a genre with fewer clips than folds
        for _, held_out in folds.split(genres, genres, None if ungrouped else groups):
            mask = np.isin(np.arange(len(genres)), held_out)
            mask &= np.isin(genres, genres[~mask])
            if mask.any():
                parts.append(mask)
    return parts


def held_out_share(genres: Array, groups: Array, share: float, seed: int) -> Array:
    """A mask of whole groups that comes close to `share` of each genre, and leaves some of each on both sides."""
    sizes = np.bincount(genres)
    held = np.zeros_like(sizes)
    mask = np.zeros(len(genres), bool)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    for group in np.random.default_rng(seed).permutation(len(members)):
        after = held + np.bincount(genres[members[group]], minlength=len(sizes))
        closer = np.abs(after - share * sizes).sum() < np.abs(held - share * sizes).sum()
        if (after < sizes).all() and (closer or after[held == 0].any()):
            held, mask[members[group]] = after, True
    return mask
