"""How well tracks and labels match a programme whose parts are known."""

from collections import Counter
from itertools import pairwise

import numpy as np

from genred.common.units import HOP_SECONDS
from genred.models.tracks.marks import Cue

TOLERANCE_SECONDS = 5
TITLE_ERROR_SECONDS = 20
SLOGAN = "Radio Example - The best mix"


def title_of(number):
    """As real titles do, these differ in more than a number."""
    return f"Artist - Song {chr(ord('A') + number)}"


def titled(parts, hops, random, *, with_slogan=False):
    """A cue for each hop. Each song's title comes up to 20 s early or late, and stands until the next."""
    songs = [part for part in parts if part.kind == "song"]
    changes = [0, *(song.start + random.uniform(-1, 1) * TITLE_ERROR_SECONDS for song in songs[1:])]
    cues = []
    for position in np.arange(1, hops + 1) * HOP_SECONDS:
        number = int(np.searchsorted(changes, position)) - 1
        is_slogan = with_slogan and (position - changes[number]) % 45 >= 30
        cues.append(Cue(float(position), None, SLOGAN if is_slogan else title_of(number)))
    return cues


def _edges(stretches, length):
    """Starts and ends as one list. Two that are within the tolerance count once, and the programme's own not at all."""
    edges = []
    for edge in sorted(edge for stretch in stretches for edge in (stretch.start, stretch.end)):
        if 2 * TOLERANCE_SECONDS < edge < length - 2 * TOLERANCE_SECONDS:
            if edges and edge - edges[-1] <= TOLERANCE_SECONDS:
                edge = (edge + edges.pop()) / 2
            edges.append(edge)
    return edges


def count(parts, readings, tracks):
    """Sums that can be added over programmes, and each boundary's delay in seconds."""
    songs, length = [part for part in parts if part.kind == "song"], len(readings) * HOP_SECONDS
    true, found = _edges(songs, length), _edges(tracks, length)
    counts = Counter({"songs": len(songs), "tracks": len(tracks), "true": len(true), "found": len(found)})
    for edge in true:
        if near := [each for each in found if abs(each - edge) <= TOLERANCE_SECONDS]:
            found.remove(near[0])
            counts["matched"] += 1
    labels = [reading.genre for reading in readings]
    counts["changes"] = sum(before != after for before, after in pairwise(labels))
    finals = [None] * len(readings)
    for track in tracks:
        start, end = round(track.start / HOP_SECONDS), round(track.end / HOP_SECONDS)
        finals[start:end] = [track.genre] * (end - start)
    delays = []
    for number, song in enumerate(songs):
        hops = range(round(song.start / HOP_SECONDS), min(round(song.end / HOP_SECONDS), len(readings)))
        counts["hops"] += len(hops)
        counts["named"] += sum(labels[hop] is not None for hop in hops)
        counts["final"] += sum(labels[hop] is not None and labels[hop] == finals[hop] for hop in hops)
        track = max(tracks, key=lambda each: min(each.end, song.end) - max(each.start, song.start), default=None)
        counts["titled"] += bool(track) and track.title == title_of(number)
        if number and track and track.genre not in (None, labels[max(0, hops[0] - 4)]):
            reached = next((hop for hop in hops if labels[hop] == track.genre), np.inf)
            delays.append((reached + 1 - hops[0]) * HOP_SECONDS)
    return counts, delays


def figures(counted):
    counts, delays = sum((each for each, _ in counted), Counter()), [delay for _, its in counted for delay in its]
    return {
        "boundary F": f"{2 * counts['matched'] / (counts['true'] + counts['found']):.3f}",
        "precision": f"{counts['matched'] / counts['found']:.2f}",
        "recall": f"{counts['matched'] / counts['true']:.2f}",
        "label changes a song": f"{counts['changes'] / counts['songs']:.2f}",
        "time named": f"{counts['named'] / counts['hops']:.1%}",
        "as the final genre": f"{counts['final'] / counts['named']:.1%}",
        "median delay, s": f"{np.median(delays):.1f}",
        "right title": f"{counts['titled'] / counts['songs']:.0%}" if counts["titled"] else "-",
    }
