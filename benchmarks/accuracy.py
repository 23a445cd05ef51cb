"""The model card's figures on genres, for both bundled models, on the test parts."""

import csv

import numpy as np
from conditions import MODELS, corpus, hear
from harness import DATA, markdown

from genred.common.units import HOP_SECONDS
from genred.models import Listening
from genred.training.evaluation import tables
from genred.training.evaluation.evaluate import Evaluation, Outcome
from genred.training.evaluation.measures import measure

RECORDS = ("as it is", "32 kb/s MP3", "48 kb/s AAC", "crushed 8:1", "the middle 5 s")
GTZAN = ("as it is", "through rooms", "25 dB quieter, 16 bits", "sampled at 8 kHz")
CROWDS = ("eight voices 6 dB under", "eight voices as loud")


def figures(name, clips, results):
    return measure(
        Evaluation(name, "", [Outcome(clip, summary) for clip, (summary, _) in zip(clips, results, strict=True)])
    )


def among_its_genres(clips, results):
    genres = sorted({clip.genre for clip in clips})
    tops = [max(genres, key=summary.scores.get) if summary.scores else None for summary, _ in results]
    return np.mean([clip.genre == top for clip, top in zip(clips, tops, strict=True)])


def live(clips, results):
    """Shares of all hops, from each stream's first; and last, of those with a full window behind them."""
    hops = [
        (clip.accepts(genre), genre is not None, number >= Listening().window / HOP_SECONDS)
        for clip, (_, readings) in zip(clips, results, strict=True)
        for number, (_, genre) in enumerate(readings, start=1)
    ]
    right, named, full = np.array(hops).T
    return [f"{part.mean():.1%}" for part in (right, named & ~right, right[named], right[named & full])]


def main():
    records, gtzan = corpus.clips("records", "test"), corpus.clips("gtzan", "test")
    heard = {
        (title, condition): (clips, hear([clip.path for clip in clips], condition))
        for title, clips, conditions in (("records", records, RECORDS), ("GTZAN", gtzan, GTZAN + CROWDS))
        for condition in conditions
    }

    def cases(*keys):
        return [(name, *key, heard[key][0], heard[key][1][name]) for name in MODELS for key in keys]

    on_records = cases(*(("records", condition) for condition in RECORDS))
    table = tables.overview([figures(f"{name}, {how}", clips, results) for name, _, how, clips, results in on_records])
    print(markdown(["Records", *table.headings[1:]], table.rows))
    rows = [
        [
            f"{name}, {how}",
            f"{among_its_genres(clips, results):.1%}",
            f"{figures(name, clips, results)['accuracy']:.1%}",
        ]
        for name, _, how, clips, results in cases(*(("GTZAN", condition) for condition in GTZAN))
    ]
    print(markdown(["GTZAN", "among its ten genres", "among all seventeen"], rows))
    streams = cases(
        ("records", "as it is"), ("records", "crushed 8:1"), *(("GTZAN", how) for how in GTZAN[:2] + CROWDS)
    )
    rows = [[f"{name}, {title}, {how}", *live(clips, results)] for name, title, how, clips, results in streams]
    print(markdown(["Live", "time rightly named", "wrongly named", "right when named", "with a full window"], rows))
    for name, _, _, clips, results in cases(("records", "as it is")):
        table = tables.per_genre(figures(name, clips, results))
        print(markdown([name, *table.headings[1:]], table.rows))

    with (DATA / "records/foreign.csv").open() as file:
        foreign = [DATA / "records" / row["path"] for row in csv.DictReader(file)]
    for name, results in hear(foreign).items():
        print(f"{name} names {sum(bool(summary.genre) for summary, _ in results)} of {len(foreign)} foreign clips")


if __name__ == "__main__":
    main()
