"""The model card's figures on states: how much music is lost, and how much else is given a genre. On the test parts."""

import numpy as np
from conditions import MODELS, corpus, hear, voices
from harness import DATA, markdown

from genred.audio.decode import load
from genred.training.data import effects

TALK = ("talk 3 dB above", "talk 6 dB above", "talk 9 dB above", "talk 3 dB above, crushed")


def row(title, sources, condition="as it is"):
    """Shares of the hops that are not silence. The states are the same for every model."""
    hops = {
        name: [hop for _, readings in results for hop in readings if hop[0] != "silence"]
        for name, results in hear(sources, condition).items()
    }
    states = np.array([state for state, _ in hops[MODELS[0]]])
    shares = [np.mean(states == state) for state in ("music", "speech", "noise")]
    shares += [np.mean([genre is not None for _, genre in hops[name]]) for name in MODELS]
    return [title, round(len(states) / 120), *(f"{share:.1%}" for share in shares)]


def podcasts(decibels_down):
    """Real presenters over their own beds, mixed again from the stems."""
    stems = sorted((DATA / "talk/podcasts/speech").iterdir())
    beds = [load(path.parents[1] / "music" / path.name) for path in stems]
    random = np.random.default_rng(0)
    return [effects.add_noise(load(path), bed, decibels_down, random) for path, bed in zip(stems, beds, strict=True)]


def main():
    records = [clip.path for clip in corpus.clips("records", "test")]
    songs = [song.samples for song in corpus.songs("test")]
    rows = [
        row(f"{title}, {condition}", sources, condition)
        for title, sources in (("records", records), ("whole songs", songs))
        for condition in ("as it is", "crushed 8:1")
    ]
    rows += [row(f"records, {condition}", records[::2], condition) for condition in TALK]
    rows += [
        row("podcasts, talk 3 dB above", podcasts(3)),
        row("podcasts, as published", sorted((DATA / "talk/podcasts/mix").iterdir())),
        row("a talk station, with its adverts", sorted((DATA / "talk/radio").glob("wbap-*"))),
        row("speech", [voice.samples for voice in voices("test")]),
        row("ESC-10 noise", [clip.path for clip in corpus.clips("noise", "test")]),
    ]
    print(markdown(["Audio", "minutes", "music", "speech", "noise", *(f"named by {name}" for name in MODELS)], rows))


if __name__ == "__main__":
    main()
