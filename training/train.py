"""Training a model on a library."""

from collections.abc import Sequence
from dataclasses import replace

from ..models.model import Model
from .data.clip import Clip
from .data.folds import group_clips
from .data.library import for_training, report_unknown_second_genres, require_genres
from .data.recordings import Recordings
from .fit import fit, make_copies
from .recipe import Recipe
from .workers import Workers


def train(library: Sequence[Clip], recipe: Recipe, workers: Workers, *, name: str = "") -> Model:
    """Fit `recipe` on the library's train and valid clips. Files that cannot be used are reported and left out."""
    clips = for_training(library)
    genres = require_genres(clips)
    report_unknown_second_genres(clips, genres, workers)
    recipe.augment.augmenter()  # a bad folder should show before the library is read
    recordings = Recordings(recipe.front_end)
    survey = recordings.survey(clips, workers)
    require_genres(survey.musical, expected=genres)
    make_copies(recipe, recordings, survey.musical, workers)
    groups, _ = group_clips(survey.musical, survey.fingerprints, by_artist=True)
    model = fit(recipe, recordings, survey.musical, groups, workers)
    return replace(model, name=name or model.name, trained_on=model.trained_on | {"skipped": len(survey.skipped)})
