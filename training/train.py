"""Training a model on a library."""

from collections.abc import Sequence
from dataclasses import replace

from ..models.model import Model
from .data.clip import Clip
from .data.feature_store import FeatureStore
from .data.folds import group_clips
from .data.library import for_training, learnable, report_unknown_second_genres
from .fit import Predictions, cache_augmentations, fit_with_prototypes
from .recipe import Recipe
from .workers import Workers


def train(library: Sequence[Clip], recipe: Recipe, workers: Workers, *, name: str = "") -> Model:
    return train_and_validate(library, recipe, workers, name=name)[0]


def train_and_validate(
    library: Sequence[Clip], recipe: Recipe, workers: Workers, *, name: str
) -> tuple[Model, Predictions]:
    """Fit `recipe` on the library's train and valid clips. Also gives the predictions for those that were held out.

    Files that cannot be used, and genres that are left with too few, are reported and left out.
    """
    listed = {clip.genre for clip in library if clip.split != "excluded"}
    clips = learnable(for_training(library), workers, expected=listed)
    genres = {clip.genre for clip in clips}
    report_unknown_second_genres(clips, genres, workers)
    recipe.augment.augmenter()  # a bad folder should show before the library is read
    store = FeatureStore(recipe.front_end)
    survey = store.survey(clips, workers)
    clips = learnable(survey.musical, workers, expected=genres)
    cache_augmentations(recipe, store, clips, workers)
    groups, lone = group_clips(clips, survey.fingerprints, by_artist=True)
    if lone:
        workers.report(f"one artist made all of {', '.join(lone)}, so the accuracy is overstated; add other artists")
    model, predictions = fit_with_prototypes(recipe, store, clips, groups, workers)
    notes = model.trained_on | {"skipped": len(survey.skipped)}
    return replace(model, name=name or model.name, trained_on=notes), predictions
