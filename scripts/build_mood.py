"""Builds models/character/mood.joblib from the moods of the records' train and valid parts.

With --folds it instead reports on five folds of artists, which is how settings are chosen.
"""

import csv
import sys
from typing import NamedTuple

import corpus
import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from genred.common.units import HOP
from genred.features.batch import Batch
from genred.models.character.mood import AXES, REGRESSIONS_FILE, SETTLING_HOPS, MoodRegression, mood_features
from genred.models.packing import field_values, pack
from genred.training.data.feature_store import FeatureStore
from genred.training.recipe import load_recipe
from genred.training.workers import Workers, one_thread

FOLDS = 5
HIGH = {"energy": "high", "valence": "positive"}
# The inverse strength of each axis's penalty, for one copy of each clip.
INVERSE_PENALTIES = {"energy": 0.01, "valence": 0.006}
RIDGE = 150
RECIPE = load_recipe("musicnn")
STORE = FeatureStore(RECIPE.front_end)


class Examples(NamedTuple):
    """`rows` is (clips, copies, width) clip means, and `labels` (clips, axes), with NaN where a clip has none.

    `edges` are the columns at which the rows divide into the `mood_features`.
    """

    rows: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    edges: np.ndarray


def describe(path):
    """The mean row of the clip, of a copy on air, and of one in a room."""
    versions = [STORE.get(path), *STORE.augmented(path, 2, RECIPE.augment.augmenter(), seed=0)]
    return [version.hops["rows"][SETTLING_HOPS:, 0].mean(axis=0) for version in versions]


def gather():
    with (corpus.DATA / "records/moods.csv").open() as file:
        moods = {corpus.DATA / "records" / row["path"]: row for row in csv.DictReader(file)}
    clips = corpus.genre_clips("train")
    rows = list(Workers().map(describe, [clip.path for clip in clips], ""))
    labels = [[moods[c.path][axis] == HIGH[axis] if c.path in moods else np.nan for axis in AXES] for c in clips]
    folds = [corpus.hashed_fold(corpus.group_of(clip), FOLDS) for clip in clips]
    features = mood_features(Batch(np.zeros((1, 1, HOP), np.float32), [{}]), with_musicnn=True)
    edges = np.cumsum([part.shape[-1] for part in features])[:-1]
    return Examples(np.array(rows), np.array(labels, float), np.array(folds), edges)


def fit_linear(estimator, rows, targets):
    """Weights and a bias for rows as they are, from a fit on standardised ones."""
    flat = rows.reshape(-1, rows.shape[-1])
    mean, scale = flat.mean(axis=0), 1 / (flat.std(axis=0) + 0.01)
    estimator.fit((flat - mean) * scale, np.repeat(targets, rows.shape[1]))
    weights = estimator.coef_.ravel() * scale
    return weights, np.ravel(estimator.intercept_)[0] - mean @ weights


def fit_axis(rows, labels, texture, inverse_penalty):
    """Logistic regression with musicnn. It is distilled into texture weights, on unlabelled clips too."""
    known = ~np.isnan(labels)
    estimator = LogisticRegression(C=inverse_penalty / rows.shape[1], max_iter=1000)
    weights, bias = fit_linear(estimator, rows[known], labels[known])
    scores = rows[:, 0] @ weights + bias
    of_texture, texture_bias = fit_linear(Ridge(RIDGE), texture, scores)
    spread, texture_spread = (np.sqrt(np.mean(each**2)) for each in (scores, texture[:, 0] @ of_texture + texture_bias))
    return weights / spread, bias / spread, of_texture / texture_spread, texture_bias / texture_spread


def fit(rows, labels, edges):
    texture = np.split(rows, edges, axis=-1)[1]
    axes = [fit_axis(rows, its, texture, INVERSE_PENALTIES[axis]) for axis, its in zip(AXES, labels.T, strict=True)]
    weights, bias, of_texture, texture_bias = (np.stack(part, -1, dtype=np.float32) for part in zip(*axes, strict=True))
    return {
        "musicnn": MoodRegression(np.split(weights, edges), bias),
        "texture": MoodRegression([of_texture], texture_bias),
    }


def report(examples):
    rows, labels, folds, edges = examples
    known = ~np.isnan(labels[:, 0])
    scores = {name: np.zeros((*rows.shape[:2], len(AXES))) for name in ("texture", "musicnn")}
    for fold in range(FOLDS):
        features = np.split(rows[folds == fold, :, None], edges, axis=-1)
        for name, regression in fit(rows[folds != fold], labels[folds != fold], edges).items():
            scores[name][folds == fold] = regression.scores(features if name == "musicnn" else features[1:2])
    for name, its in scores.items():
        right = np.mean((its[known] > 0) == labels[known, None], axis=0)
        for axis, (clean, on_air, in_a_room) in zip(AXES, right.T, strict=True):
            print(f"{name}, {axis}: {clean:.1%}; {on_air:.1%} on air, {in_a_room:.1%} in a room")


if __name__ == "__main__":
    examples = gather()
    with one_thread():
        if "--folds" in sys.argv:
            report(examples)
        else:
            fitted = fit(examples.rows, examples.labels, examples.edges)
            joblib.dump(pack({name: field_values(each) for name, each in fitted.items()}), REGRESSIONS_FILE, protocol=4)
