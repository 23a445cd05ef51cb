"""Scorers. Each has `score(means)`, from (windows, size) mean vectors to (windows, genres) raw scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from ..common.blocks import in_blocks
from ..common.units import Array
from .projection import Projection

TINY = 1e-12
_ABSENT = 1e-7
# Windows are folded in by groups, so that the gathered topics stay in the processor's cache.
_FOLDED_AT_ONCE = 128


def unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / (np.sqrt(np.vecdot(vectors, vectors))[..., None] + TINY))


@dataclass(frozen=True, eq=False)
class Plsa:
    """Zeng et al.'s scorer: fold a window into the topics, then compare its P(word) with each genre's by cosine.

    `word_given_topic` is (words, topics) and `topic_given_genre` is (genres, topics).
    """

    word_given_topic: Array
    topic_given_genre: Array
    steps: int

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        # With the topics' inner products, cosines between word distributions never touch the vocabulary.
        inner = self.word_given_topic.T @ self.word_given_topic
        towards = inner @ self.topic_given_genre.T
        return inner, towards / np.sqrt(np.vecdot(self.topic_given_genre, towards.T))

    def fold_in(self, means: Array) -> Array:
        """P(topic | window) by EM with the topics fixed, over only the words that each window holds."""
        window, word = np.divmod(np.flatnonzero(means > _ABSENT), means.shape[1])
        slot = np.arange(len(window)) - np.searchsorted(window, window)
        words = np.zeros((len(means), slot.max(initial=0) + 1), np.intp)
        counts = np.zeros((*words.shape, 1), np.float32)
        words[window, slot] = word
        counts[window, slot, 0] = means[window, word]
        likelihood = self.word_given_topic[words]
        weighted = (likelihood * counts).transpose(0, 2, 1)
        mixture = np.ones((len(means), likelihood.shape[-1], 1), np.float32)
        for _ in range(self.steps):
            mixture *= weighted @ np.reciprocal(likelihood @ mixture)
            mixture += TINY  # keeps clear of subnormal numbers, which are slow
        return np.asarray(mixture[..., 0])

    def score(self, means: Array) -> Array:
        inner, towards = self._terms
        mixture = np.concatenate([self.fold_in(block) for block in in_blocks(means, _FOLDED_AT_ONCE)])
        return np.asarray(mixture @ towards / (np.sqrt(np.vecdot(mixture, mixture @ inner))[:, None] + TINY))


@dataclass(frozen=True, eq=False)
class Templates:
    """Foote's scorer: how near a window's histogram is to each genre's. `templates` is (genres, size)."""

    templates: Array
    distance: Literal["cosine", "euclidean"]

    @cached_property
    def _directions(self) -> Array:
        return unit_length(self.templates).T

    def score(self, means: Array) -> Array:
        if self.distance == "cosine":
            return np.asarray(unit_length(means) @ self._directions)
        # Minus the squared distance, without the term that is the same for every genre.
        return np.asarray(2 * (means @ self.templates.T) - np.vecdot(self.templates, self.templates))


@dataclass(frozen=True, eq=False)
class Linear:
    """Each bin adds its row of (size, genres) `weights`: a vote, or a log-likelihood."""

    weights: Array

    def score(self, means: Array) -> Array:
        return np.asarray(means @ self.weights)


@dataclass(frozen=True, eq=False)
class Network:
    """A feed-forward network on the window's mean row."""

    layers: Projection

    def score(self, means: Array) -> Array:
        return self.layers.apply(means)

    def activations(self, means: Array) -> Array:
        """The hidden layer. It is never negative, so two tracks' can be compared as histograms are."""
        hidden = replace(self.layers, weights=self.layers.weights[:-1], biases=self.layers.biases[:-1])
        return np.asarray(np.maximum(hidden.apply(means), 0))


Scorer: TypeAlias = Plsa | Templates | Linear | Network
