"""Rebuilds the tables of both papers as Markdown, and the learning curves as docs/images/learning-curves.png."""

import tempfile
import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import DATA, markdown

from genred.audio.decode import load
from genred.common.units import RATE
from genred.training.data.feature_store import FeatureStore
from genred.training.data.library import read_library
from genred.training.evaluation import plots
from genred.training.evaluation.evaluate import Evaluation, evaluate_recipe, run_splits, uncalibrated
from genred.training.evaluation.measures import measure
from genred.training.evaluation.plans import Plan, Split
from genred.training.recipe import load_recipe
from genred.training.workers import Workers

ZENG = [
    ("pLSA, V=3000, K=30", 81.5, "plsa", ["words=3000", "topics=30"]),
    ("pLSA, V=2000, K=20", 80.4, "plsa", []),
    ("pLSA, V=1200, K=20", 79.3, "plsa", ["words=1200"]),
    ("pLSA, V=2000, K=20, no re-weighting", 79.1, "plsa", ["reweightings=0"]),
    ("pLSA, V=1200, K=20, no re-weighting", 77.8, "plsa", ["words=1200", "reweightings=0"]),
    ("GMM, 20 components", 65.3, "gmm", ["components=20"]),
    ("GMM, 30 components", 70.8, "gmm", []),
]
MEASURES = ("Overall accuracy", "Mean accuracy", "Mean precision", "Mean recall", "Mean F1", "Mean confidence")
FRAMES = ["rows=frames", "step_ms=25", "leaves=500"]
CHARAMI = [
    ("TreeQ, MFCC, votes", (68.0, 86.0, 71.1, 65.0, 66.1), "treeq", [*FRAMES, "scorer.kind=vote"]),
    ("TreeQ, LPC, histograms", (68.0, 87.0, 75.0, 70.0, 70.0), "treeq-lpc", FRAMES),
    ("OLVQ1, MFCC, votes", (52.0, 79.0, 58.8, 55.0, 52.4), "olvq1", []),
    ("TreeQ, MFCC, histograms", None, "treeq", FRAMES),
    ("OLVQ1, MFCC, histograms", None, "olvq1", ["output=histogram", "scorer.kind=templates"]),
    ("OLVQ1, LPC, votes", None, "olvq1", ["front_end.kind=lpc"]),
]
GENRES = ("jazz", "reggae", "pop", "rock", "electronic")
DRAWS, CLIPS, TRAINING = 10, 20, 15
workers = Workers()


def zeng():
    library = read_library([DATA / "gtzan/manifest.csv"], workers)
    rows = []
    for title, published, name, changes in ZENG:
        recipe = uncalibrated(load_recipe(name, changes))
        plans = Plan(folds=5, by_artist=False), Plan(split=True)
        rows.append(
            [
                title,
                published,
                *(f"{100 * evaluate_recipe(recipe, library, plan, workers).accuracy:.1f}" for plan in plans),
            ]
        )
    print(markdown(["Method", "Paper, 5-fold", "genred, 5-fold", "genred, fault-filtered"], rows), flush=True)


def excerpt(clip, folder):
    """The middle ten seconds, as a clip of its own."""
    path = folder / f"{clip.genre}-{clip.path.name}.wav"
    if not path.exists():
        sound = load(clip.path)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(
                (sound[len(sound) // 2 - 5 * RATE :][: 10 * RATE].clip(-1, 1) * 32767).astype("<i2").tobytes()
            )
    return replace(clip, path=path)


def run_draws(recipe, draws, training):
    store = FeatureStore(recipe.front_end)
    survey = store.survey(list(dict.fromkeys(clip for draw in draws for clips in draw for clip in clips)), workers)
    splits = []
    for draw in draws:
        kept = [clip for clips in draw for clip in clips[:training] if clip.path not in survey.skipped]
        splits.append(Split(kept, np.arange(len(kept)), [clip for clips in draw for clip in clips[TRAINING:]]))
    return [measure(Evaluation("", "", each.outcomes)) for each in run_splits(recipe, store, splits, workers)]


def charami(folder):
    pool = [clip for clip in read_library([DATA / "gtzan/manifest.csv"], workers) if clip.split != "excluded"]
    pool += [clip for clip in read_library([DATA / "emotify/manifest.csv"], workers) if clip.genre == "electronic"]
    random = np.random.default_rng(0)
    draws = [
        [
            [excerpt(clip, folder) for clip in random.permutation([c for c in pool if c.genre == genre])[:CLIPS]]
            for genre in GENRES
        ]
        for _ in range(DRAWS)
    ]
    rows, curves = [], []
    for title, published, name, changes in CHARAMI:
        recipe = load_recipe(name, changes)
        results = run_draws(recipe, draws, TRAINING)
        figures = 100 * np.array([[result["accuracy"], *result["mean"].values()] for result in results])
        cells = [f"{mean:.1f}" for mean in figures.mean(axis=0)]
        cells[0] += f" ± {figures[:, 0].std(ddof=1):.1f}"
        rows.append([title, "genred", *cells])
        if published:
            rows.append(["", "paper", *published, "-"])
            points = {n: run_draws(uncalibrated(recipe), draws, n) for n in (2, 5, 10)} | {TRAINING: results}
            curves.append((title, {n * len(GENRES): np.mean([r["accuracy"] for r in rs]) for n, rs in points.items()}))
    print(markdown(["Method", "", *MEASURES], rows))
    image = Path(__file__).parents[1] / "docs/images/learning-curves.png"
    image.write_bytes(plots.image_bytes(plots.accuracy_curves(curves, "training clips"), "png"))


if __name__ == "__main__":
    zeng()
    with tempfile.TemporaryDirectory() as scratch:
        charami(Path(scratch))
