"""Few-shot learning by probabilistic linear discriminant analysis (PLDA; Ioffe, 2006).

Training whitens the clips' mean vectors, and keeps a prototype for each genre: its centre in that space. Teaching adds
a prototype from a few clips. Its prior decides how much music it draws from the other genres, and is set with anchors:
held-out training clips that the model got right, each with the logit that a new prototype needs to take it.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import scipy

from ...common.units import Array
from ...models.open_set import OpenSetRejector
from ...models.projection import Projection
from ...models.prototypes import Anchors, Prototypes, log_likelihoods
from ...models.scorers import unit_length
from .documents import Documents, genre_averager
from .projections import standardiser

_COMPONENTS = 160
_MOST_DOCUMENTS, _MOST_ANCHORS = 20_000, 1500
_RIDGE, _RIDGE_OF_FEW_CLIPS = 0.3, 0.06
# Features are far from Gaussian, so likelihoods are tempered. It is the variance of a genre's clips about its centre.
_TEMPERING = 0.4
# Augmented copies together weigh this much beside their clip.
COPIES_WEIGHT = 2.0
# A genre's prior is its share of the clips to this power.
_PRIOR_POWER = 0.4
# The variance, relative to a clip's, of a new genre's centre in the directions in which the known ones do not differ.
_NEW_GENRE_VARIANCE = 0.2
# A prototype from fewer clips than this has its prior lowered in proportion.
_ENOUGH_CLIPS = 10
# The share of the anchors that a prototype of _ENOUGH_CLIPS may take. It grows with the root of the clips' number.
_ALLOWED_LOSS, _MOST_ALLOWED_LOSS = 0.017, 0.08
# Log-odds of a taught prototype's prior against that of an average genre.
_USUAL_LOG_ODDS, _MOST_LOG_ODDS = 0.5, 0.7
_LOG_ODDS_WITHOUT_ANCHORS, _LOG_ODDS_OF_EXEMPLAR = -1.0, -4.0
# The usual cosine between a clip's profile and its genre's mean profile.
_TYPICAL_SIMILARITY = 0.45


class HeldOut(NamedTuple):
    """The indices of the clips in each calibration fold, all of them sorted, and the probabilities that those got."""

    folds: list[Array]
    clips: Array
    probabilities: Array


def fit_prototypes(documents: Documents, reads: Literal["counts", "profiles"], held_out: HeldOut) -> Prototypes:
    """Reduce the part of the vectors that it `reads` by PCA, and whiten the scatter within genres."""
    rows = documents.means.toarray() if reads == "counts" else unit_length(documents.profiles)
    scaling, weights = standardiser(rows), documents.weights(COPIES_WEIGHT)
    rows = scaling.apply(rows)
    centres = _centres(rows, documents.genres, weights)
    some = np.random.default_rng(0).permutation(len(rows))[:_MOST_DOCUMENTS]
    components = np.linalg.eigh(np.cov(rows[some].T, aweights=weights[some]))[1][:, -_COMPONENTS:]
    residuals = (rows[some] - centres[documents.genres[some]]) @ components
    variances, axes = np.linalg.eigh(np.cov(residuals.T, aweights=weights[some]))
    ridge = _RIDGE + _RIDGE_OF_FEW_CLIPS * variances.sum() / len(np.unique(documents.clips))
    whitening = np.asarray(components @ axes * np.sqrt(_TEMPERING / (variances + ridge)), np.float32)
    shares = np.bincount(documents.genres, weights) ** _PRIOR_POWER
    log_priors = np.log(shares / shares.sum(), dtype=np.float32)
    return Prototypes(
        reads,
        Projection(scaling.mean, scaling.scale, [whitening], [np.zeros(whitening.shape[1], np.float32)]),
        centres @ whitening,
        log_priors,
        np.zeros(0, int),
        _anchors(documents, rows @ whitening, log_priors, held_out),
    )


def _centres(rows: Array, genres: Array, weights: Array) -> Array:
    return genre_averager(genres, weights).astype(np.float32) @ rows


def _anchors(documents: Documents, points: Array, log_priors: Array, held_out: HeldOut) -> Anchors | None:
    """Each clip is scored against centres from the other folds, since its own artist pulls its genre's towards it."""
    weights, logits = documents.weights(COPIES_WEIGHT), np.zeros((len(points), len(log_priors)))
    for fold in held_out.folds:
        inside = np.isin(documents.clips, fold)
        logits[inside] = log_likelihoods(points[inside], _centres(points, documents.genres, weights * ~inside))
    chosen = np.flatnonzero(~documents.augmented & np.isin(documents.clips, held_out.clips))
    chosen = np.random.default_rng(0).permutation(chosen)[:_MOST_ANCHORS]
    answers = held_out.probabilities[np.searchsorted(held_out.clips, documents.clips[chosen])]
    tops = answers.argmax(axis=1)
    is_right = (tops == documents.genres[chosen]) | (tops == documents.also[chosen])
    if not len(right := chosen[is_right]):
        return None
    bars = scipy.special.logsumexp(logits[right] + log_priors, axis=1) + np.log(answers[is_right].max(axis=1))
    return Anchors(points[right].astype(np.float16), bars.astype(np.float32), tops[is_right], len(chosen))


def prototypes_from(open_set: OpenSetRejector) -> Prototypes:
    """For a model that was saved without any. Profiles are already white, and it has each genre's direction."""
    genres, size = open_set.directions.shape
    scale = np.float32(np.sqrt(size * _TEMPERING))
    whitening = Projection(np.zeros(size, np.float32), np.full(size, scale))
    centres = open_set.directions * (scale * np.float32(_TYPICAL_SIMILARITY))
    return Prototypes("profiles", whitening, centres, np.full(genres, -np.log(genres), np.float32), np.zeros(0, int))


def with_prototype(prototypes: Prototypes, genre: int, points: Array) -> Prototypes:
    """One more prototype for `genre`, from some clips' whitened (clips, components) `points`."""
    known = prototypes.centres[: len(prototypes.centres) - len(prototypes.taught)]
    middle, identity = known.mean(axis=0), np.eye(known.shape[1])
    between = np.cov(known.T) + _NEW_GENRE_VARIANCE * _TEMPERING * identity
    # A few clips say little, so their mean is drawn towards where genres usually lie.
    offset = np.linalg.solve(between + _TEMPERING / len(points) * identity, points.mean(axis=0) - middle)
    centre, average = middle + between @ offset, -np.log(len(known))
    log_odds = _LOG_ODDS_WITHOUT_ANCHORS
    if prototypes.anchors:
        # Anchors are few, and by other artists than the model will meet, so their figure gets only half the weight.
        by_anchors = _highest_log_prior(prototypes.anchors, centre, genre, len(points))
        log_odds = min(_MOST_LOG_ODDS, (_USUAL_LOG_ODDS + by_anchors - average) / 2)
    # The mean of a few unlike clips lies amid all genres, and would lower the confidence in each.
    log_odds += np.log(min(1, len(points) / _ENOUGH_CLIPS))
    return _extended(prototypes, centre[None], [average + log_odds], [genre])


def _highest_log_prior(anchors: Anchors, centre: Array, genre: int, clips: int) -> float:
    """The highest log prior at which a prototype takes no more than its allowance of other genres' anchors."""
    room = anchors.bars - log_likelihoods(anchors.points.astype(np.float32), centre[None])[:, 0]
    room = np.sort(room[anchors.genres != genre])
    allowance = int(anchors.tried * min(_ALLOWED_LOSS * np.sqrt(clips / _ENOUGH_CLIPS), _MOST_ALLOWED_LOSS))
    return float(room[allowance]) if allowance < len(room) else np.inf


def with_exemplars(prototypes: Prototypes, genres: Array, points: Array) -> Prototypes:
    """A prototype at each clip itself, with so low a prior that it draws that recording and hardly any other."""
    log_prior = _LOG_ODDS_OF_EXEMPLAR - np.log(len(prototypes.centres) - len(prototypes.taught))
    return _extended(prototypes, points, [log_prior] * len(points), genres.tolist())


def _extended(prototypes: Prototypes, centres: Array, log_priors: list[float], genres: list[int]) -> Prototypes:
    return replace(
        prototypes,
        centres=np.concatenate((prototypes.centres, centres), dtype=np.float32),
        log_priors=np.concatenate((prototypes.log_priors, log_priors), dtype=np.float32),
        taught=np.array([*prototypes.taught, *genres], int),
    )


def share_lost(before: Prototypes, after: Prototypes) -> float | None:
    """The share of the model's own held-out clips that were right, and go to a genre that `after` was taught."""
    if not (anchors := after.anchors):
        return None
    new = slice(len(before.centres), None)
    logits = log_likelihoods(anchors.points.astype(np.float32), after.centres[new]) + after.log_priors[new]
    winners = after.taught[len(before.taught) :][logits.argmax(axis=1)]
    return float(np.sum((logits.max(axis=1) > anchors.bars) & (winners != anchors.genres)) / anchors.tried)
