"""Leaves five genres out of a model in turn, and teaches each back from ten clips: `teaching.py [--valid] RECIPE...`.

The base is trained on GTZAN's train and valid parts and scored on its test part. With --valid, which is for choosing
settings, it is trained on the train part and scored on the valid one.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, GENRED, markdown, measure

from genred.models import save_model
from genred.training.data.feature_store import FeatureStore
from genred.training.data.manifest import read_manifest
from genred.training.recipe import load_recipe
from genred.training.teach import teach
from genred.training.train import train
from genred.training.workers import ALONE, Workers

GENRES = ("blues", "country", "hiphop", "metal", "reggae")
CLIPS, DRAWS = 10, 5


def is_right(model, clips):
    store = FeatureStore(model.front_end)
    vectors = [model.vectors(store.get(clip.path).music) for clip in clips]
    scores = model.assess(np.array([each.sum(axis=0) for each in vectors]), np.array(list(map(len, vectors))))[0]
    return np.array([model.labels[top] == clip.genre for top, clip in zip(scores.argmax(axis=1), clips, strict=True)])


def seconds_to_teach(base, clips):
    """The whole command, with nothing of these files in the cache."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "lesson", clips[0].genre)).mkdir(parents=True)
        for clip in clips:
            shutil.copyfile(clip.path, folder / clip.path.name)
        save_model(base, saved := Path(name, "base.joblib"))
        return measure([*GENRED, "train", folder.parent, "--from", saved, "-o", Path(name, "taught.joblib")]).wall


def rows_for(name, learnt, scored):
    recipe, workers = load_recipe(name, ["copies=2"]), Workers()
    scored = FeatureStore(recipe.front_end).survey(scored, workers).musical
    full = is_right(train(learnt, recipe, workers), scored)
    for genre in GENRES:
        base = train([clip for clip in learnt if clip.genre != genre], recipe, workers)
        own, pool = np.array([clip.genre == genre for clip in scored]), [c for c in learnt if c.genre == genre]
        draws = [np.random.default_rng(draw).permutation(pool)[:CLIPS].tolist() for draw in range(DRAWS)]
        taught = np.mean([is_right(teach(base, clips, ALONE, name="taught").model, scored) for clips in draws], axis=0)
        before = is_right(base, scored)[~own].mean()
        recalls = full[own].mean(), taught[own].mean(), taught[own].mean() / full[own].mean()
        changes = (f"{100 * (each[~own].mean() - before):+.1f}" for each in (taught, full))
        yield [
            f"`{name}`",
            genre,
            *(f"{each:.0%}" for each in recalls),
            *changes,
            f"{seconds_to_teach(base, draws[0]):.0f}",
        ]


if __name__ == "__main__":
    parts = (["train"], "valid") if "--valid" in sys.argv else (["train", "valid"], "test")
    clips = read_manifest(DATA / "gtzan/manifest.csv")
    learnt, scored = [c for c in clips if c.split in parts[0]], [c for c in clips if c.split == parts[1]]
    rows = [row for name in sys.argv[1:] if name != "--valid" for row in rows_for(name, learnt, scored)]
    headings = [
        "Recipe",
        "Genre",
        "recall, full training",
        "taught",
        "ratio",
        "other genres, taught",
        "full",
        "seconds",
    ]
    print(markdown(headings, rows))
