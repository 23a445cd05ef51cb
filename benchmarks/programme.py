"""How a stable label behaves when clips are joined into a programme."""

from itertools import pairwise

import numpy as np


def running_order(genres, seed):
    """Every clip's index once, shuffled so that neighbours differ in genre for as long as that is possible."""
    waiting, order = list(np.random.default_rng(seed).permutation(len(genres))), []
    while fitting := [index for index in waiting if not order or genres[index] != genres[order[-1]]]:
        order.append(fitting[0])
        waiting.remove(fitting[0])
    return order


def stability(labels, genres, lengths):
    """`labels` has each hop's genre or None; clip i is of `genres[i]` and lasts `lengths[i]` hops.

    A change to or from no genre counts as a change. The delay is to the first hop with the right label, over the clips
    that reach it.
    """
    starts = np.cumsum([0, *lengths])
    truth = np.repeat(genres, lengths)
    named = np.array([label is not None for label in labels])
    delays = [
        (labels[start:stop].index(genre) + 1) / 2
        for genre, (start, stop) in list(zip(genres, pairwise(starts), strict=True))[1:]
        if genre in labels[start:stop]
    ]
    real_changes = sum(a != b for a, b in pairwise(genres))
    return {
        "changes for each real one": sum(a != b for a, b in pairwise(labels)) / real_changes,
        "median delay, s": float(np.median(delays)),
        "clips that reach the right label": len(delays) / (len(genres) - 1),
        "time named": float(named.mean()),
        "right while named": float(np.mean(np.array(labels, object)[named] == truth[named])),
    }
