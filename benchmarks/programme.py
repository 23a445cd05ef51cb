"""How a stable label behaves when GTZAN's test clips are joined into a programme."""

from itertools import pairwise

import numpy as np
from common import markdown
from conditions import MODELS, corpus, model_named

from genred.audio.decode import load
from genred.models import Classifier, Listening
from genred.training.workers import Workers
from genred.units import HOP, RATE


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


def follow(case):
    name, steadiness = case
    clips = corpus.clips("gtzan", "test")
    clips = [clips[index] for index in running_order([clip.genre for clip in clips], 0)]
    classifier = Classifier(model_named(name), Listening(steadiness=steadiness))
    labels, lengths = [], []
    for clip in clips:
        sound = load(clip.path)
        labels += [reading.genre for reading in classifier.feed(sound, RATE)]
        lengths.append(len(sound) // HOP)
    return stability(labels, [clip.genre for clip in clips], lengths)


if __name__ == "__main__":
    import programme  # workers can unpickle its functions only under their module's real name

    cases = [(name, steadiness) for name in MODELS for steadiness in (0, 0.5, 1)]
    results = list(Workers().map(programme.follow, cases, ""))
    rows = [[*case, *(f"{value:.2f}" for value in row.values())] for case, row in zip(cases, results, strict=True)]
    print(markdown(["Model", "steadiness", *results[0]], rows))
