"""What a user's own model is worth: with few clips a genre, and when it meets genres that it never had.

Training clips come from GTZAN's train and valid parts, without artist names. Scores are on the test part; with
--validate they are on the valid part instead, and training uses only the train part.
"""

import argparse
from dataclasses import replace

import numpy as np
from harness import DATA, markdown

from genred.training.data.feature_store import FeatureStore
from genred.training.data.manifest import read_manifest
from genred.training.evaluation.evaluate import run_splits
from genred.training.evaluation.plans import Split
from genred.training.recipe import load_recipe
from genred.training.workers import Workers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recipe", nargs="?", default="musicnn")
parser.add_argument("--validate", action="store_true")
arguments = parser.parse_args()

recipe, workers = load_recipe(arguments.recipe), Workers()
library = [replace(clip, artist="") for clip in read_manifest(DATA / "gtzan/manifest.csv") if clip.split != "excluded"]
scored = [clip for clip in library if clip.split == ("valid" if arguments.validate else "test")]
store = FeatureStore(recipe.front_end)
survey = store.survey(library, workers)
pool = [clip for clip in survey.musical if clip.split != "test" and clip not in scored]
genres = sorted({clip.genre for clip in pool})

rows = []
for genre_count, clip_count, draws in ((10, 5, 2), (10, 10, 2), (3, 5, 10), (3, 10, 10), (3, 40, 10)):
    splits = []
    for draw in range(draws):
        random = np.random.default_rng(draw)
        chosen = random.permutation(genres)[:genre_count]
        clips = [c for genre in chosen for c in random.permutation([c for c in pool if c.genre == genre])[:clip_count]]
        splits.append(Split(clips, np.arange(len(clips)), scored))
    outcomes = [each for result in run_splits(recipe, store, splits, workers) for each in result.outcomes]
    known = np.array([clip.genre in {c.genre for c in split.training} for split in splits for clip in scored])
    right = np.array([outcome.right for outcome in outcomes])
    named = np.array([outcome.summary.genre is not None for outcome in outcomes])
    shares = right[known], named[known], right[known & named], named[~known]
    rows.append([genre_count, clip_count, draws, *(f"{part.mean():.0%}" if len(part) else "-" for part in shares)])
headings = ["Genres", "Clips a genre", "Draws", "Accuracy", "Named", "Right if named", "Other genres named"]
print(markdown(headings, rows))
