"""Tracks and labels on programmes of the test songs: crossfaded, and as a station sends them, with talk and adverts."""

from collections import Counter
from functools import cache

import numpy as np
import track_measures
from conditions import MODELS, corpus, model_named, voices
from harness import markdown

import programmes  # isort: skip
from genred.audio.decode import FILE_HOPS, load
from genred.common.blocks import in_blocks
from genred.common.units import HOP_SECONDS, RATE
from genred.models import Listening
from genred.models.listener import Listener
from genred.models.pipeline import admit, follow
from genred.models.tracks.airtime import Airtime
from genred.training.workers import Workers

ORDERS = 3
SONGS_AN_HOUR = 15
TITLES = {"none": None, "up to 20 s off": False, "the same, and a slogan": True}
CASES = [(name, 0.5, titles) for name in MODELS for titles in TITLES if name == MODELS[0] or titles == "none"]
CASES += [(MODELS[0], steadiness, "none") for steadiness in (0, 1)]


@cache
def material():
    songs = [programmes.trimmed(song.samples) for song in corpus.songs("test")]
    beds = [load(clip.path) for clip in corpus.clips("records", "test")[::3]]
    return [song.astype(np.float16) for song in songs if len(song) > programmes.SHORTEST_SONG_SECONDS * RATE], beds


def build(kind, order, hour):
    songs, beds = material()
    hours = np.array_split(np.random.default_rng(order).permutation(len(songs)), round(len(songs) / SONGS_AN_HOUR))
    chosen, random = [songs[index].astype(np.float32) for index in hours[hour]], np.random.default_rng([order, hour])
    if kind == "crossfaded":
        return programmes.crossfaded(chosen, random)
    return programmes.broadcast(chosen, [voice.samples for voice in voices("test")], beds, random)


def admitted(programme, name):
    """The stages before the window, which are the same in every case."""
    listener = Listener(model_named(name), Listening())
    return [admit([listener], block[None]) for block in in_blocks(programme.hops, FILE_HOPS)]


def hear(blocks, name, steadiness, cues):
    listener, readings = Listener(model_named(name), Listening(steadiness=steadiness)), []
    for block in blocks:
        its_cues = [cues[len(readings) :][: block.level_db.size]] if cues else []
        readings += follow([listener], block, its_cues)[0]
    listener.finish()
    return readings, [ended.track for ended in listener.ended]


def share_errors(programme, readings, tracks):
    """In points. Songs and jingles are music, with any words over them; talk and adverts are speech."""
    airtime, truth = Airtime(), Counter()
    airtime.add(readings, tracks)
    for part in programme.parts:
        truth["music" if part.kind in ("song", "jingle") else "speech"] += part.end - part.start
    found = Counter()
    for (state, _), seconds in airtime.totals().items():
        found[state] += seconds
    return [100 * (found[state] - truth[state]) / (len(readings) * HOP_SECONDS) for state in ("speech", "music")]


def score(job):
    programme, results = build(*job), []
    blocks = {name: admitted(programme, name) for name in MODELS}
    for name, steadiness, titles in CASES:
        cues, random = None, np.random.default_rng(job[1:])
        if TITLES[titles] is not None:
            cues = track_measures.titled(programme.parts, len(programme.hops), random, with_slogan=TITLES[titles])
        readings, tracks = hear(blocks[name], name, steadiness, cues)
        results.append(
            (track_measures.count(programme.parts, readings, tracks), share_errors(programme, readings, tracks))
        )
    return results


if __name__ == "__main__":
    import programme  # workers can unpickle its functions only under their module's real name

    song_count = len(material()[0])
    hours = round(song_count / SONGS_AN_HOUR)
    print(f"{song_count} songs in {ORDERS} orders, as {ORDERS * hours} programmes of each kind\n")
    for kind in ("crossfaded", "broadcast"):
        jobs = [(kind, order, hour) for order in range(ORDERS) for hour in range(hours)]
        by_case = list(zip(*Workers().map(programme.score, jobs, ""), strict=True))
        figures = [track_measures.figures([counted for counted, _ in results]) for results in by_case]
        rows = [[*case, *its.values()] for case, its in zip(CASES, figures, strict=True)]
        print(markdown([kind.capitalize(), "steadiness", "titles", *figures[0]], rows))
        errors = np.array([shares for _, shares in by_case[0]])
        for state, its in zip(("speech", "music"), errors.T, strict=True):
            print(f"{state} share: {its.mean():+.1f} points off on average, {max(its, key=abs):+.1f} at worst")
        print()
