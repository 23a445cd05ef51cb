"""Probabilistic latent semantic analysis (Hofmann, 1999) with one document a genre.

After Zeng et al., "A novel approach to musical genre classification using probabilistic latent semantic analysis
model".
"""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from ...common.units import Array
from ...models.scorers import TINY, Linear, Plsa
from ..settings import Settings
from .documents import Documents

_TOLERANCE = 1e-6
_WORDS_A_TOPIC = 4
_SMOOTHING = 1e-4
# One word that a genre never had must not rule it out.
_LEAST_ODDS = 0.01


class Topics(NamedTuple):
    """P(word | topic) is (words, topics), and P(topic | document) is (documents, topics)."""

    word_given_topic: Array
    topic_given_document: Array
    log_likelihood: float


def expectation_maximisation(counts: Array, topics: int, seed: int) -> Iterator[Topics]:
    """The model after each round, without end, for (documents, words) `counts`."""
    random = np.random.default_rng(seed)
    # A row for each topic, so that every sum runs along memory.
    topic_words = random.dirichlet(np.ones(counts.shape[1]), topics)
    topic_given_document = random.dirichlet(np.ones(topics), len(counts))
    while True:
        expected = topic_given_document @ topic_words + TINY
        yield Topics(topic_words.T, topic_given_document, float(np.vdot(counts, np.log(expected))))
        ratios = counts / expected
        topic_words, topic_given_document = (
            _normalised(topic_words * (topic_given_document.T @ ratios)),
            _normalised(topic_given_document * (ratios @ topic_words.T)),
        )


def fit_topics(counts: Array, topics: int, rounds: int, seed: int) -> Topics:
    """Run EM for `rounds`, or until the likelihood settles."""
    fits = expectation_maximisation(counts, min(topics, max(len(counts), counts.shape[1] // _WORDS_A_TOPIC)), seed)
    last = next(fits)
    for fit in islice(fits, rounds):
        gain, last = fit.log_likelihood - last.log_likelihood, fit
        if gain < _TOLERANCE * abs(fit.log_likelihood):
            break
    return last


def _normalised(values: Array) -> Array:
    """Each row scaled to sum to 1, in place."""
    values += 1e-30
    values *= 1 / values.sum(axis=1, keepdims=True)
    return values


class PlsaScorer(Settings):
    """After each fit, a clip that is still misclassified gains `delta` in weight, up to `reweightings` times.

    `match` is the paper's folding-in and cosine, or the likelihood of the window's words under each genre's model.
    """

    kind: Literal["plsa"]
    match: Literal["cosine", "likelihood"] = "cosine"
    topics: int = Field(20, ge=2, le=1000)
    em_rounds: int = Field(100, ge=1, le=10_000)
    fold_in_rounds: int = Field(10, ge=1, le=200)
    reweightings: int = Field(10, ge=0, le=200)
    delta: float = Field(1.0, gt=0, le=100)
    target_error: float = Field(0.01, ge=0, le=1)

    def fit(self, documents: Documents, seed: int) -> Plsa | Linear:
        weights = np.ones(len(documents.genres))
        scorer = self._fit_once(documents.by_genre(weights), seed)
        for _ in range(self.reweightings):
            mistaken = documents.mistaken_by(scorer)
            if mistaken.mean() <= self.target_error:
                break
            weights[mistaken] += self.delta
            scorer = self._fit_once(documents.by_genre(weights), seed)
        return scorer

    def _fit_once(self, counts: Array, seed: int) -> Plsa | Linear:
        word_given_topic, topic_given_genre, _ = fit_topics(counts, self.topics, self.em_rounds, seed)
        word_given_topic = np.ascontiguousarray(word_given_topic)
        if self.match == "likelihood":
            word_given_genre = word_given_topic @ topic_given_genre.T
            odds = word_given_genre / word_given_genre.mean(axis=1, keepdims=True)
            return Linear(np.log(odds + _LEAST_ODDS).astype(np.float32))
        # No word may be impossible, or folding in would divide by zero.
        word_given_topic = (1 - _SMOOTHING) * word_given_topic + _SMOOTHING / len(word_given_topic)
        topic_given_genre = np.maximum(topic_given_genre, TINY)
        return Plsa(word_given_topic.astype(np.float32), topic_given_genre.astype(np.float32), self.fold_in_rounds)
