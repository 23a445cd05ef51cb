from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from genred.models.scorers import Plsa
from genred.training.parts.documents import Documents
from genred.training.parts.plsa import PlsaScorer, expectation_maximisation


@given(st.integers(0, 10_000), st.integers(2, 8), st.integers(2, 12))
def test_the_log_likelihood_never_falls(seed, documents, topics):
    counts = np.random.default_rng(seed).poisson(1.5, (documents, 30)).astype(float)
    likelihoods = np.array([fit.log_likelihood for fit in islice(expectation_maximisation(counts, topics, seed), 40)])
    assert np.diff(likelihoods).min() > -1e-8
    assert likelihoods[-1] > likelihoods[0]


def test_scores_are_the_papers_equations():
    random = np.random.default_rng(0)
    word_given_topic = random.dirichlet(np.ones(50), 6).T
    topic_given_genre = random.dirichlet(np.ones(6), 3)
    windows = random.poisson(0.3, (4, 50)).astype(float)
    expected = []
    for counts in windows:
        mixture = np.full(6, 1 / 6)
        for _ in range(11):
            posterior = word_given_topic * mixture
            mixture = counts @ (posterior / posterior.sum(axis=1, keepdims=True)) / counts.sum()
        heard, genres = word_given_topic @ mixture, topic_given_genre @ word_given_topic.T
        expected.append(genres @ heard / np.linalg.norm(genres, axis=1) / np.linalg.norm(heard))
    scorer = Plsa(word_given_topic.astype(np.float32), topic_given_genre.astype(np.float32), 11)
    np.testing.assert_allclose(scorer.score(windows.astype(np.float32)), expected, atol=1e-4)


def test_reweighting_wins_back_misclassified_clips():
    random = np.random.default_rng(1)
    styles = random.dirichlet(np.full(60, 0.3), 3)
    styles[2] = 0.6 * styles[1] + 0.4 * styles[2]
    # The last four clips belong to genre 0, but sound more like genre 1.
    style, genres = np.repeat([0, 1, 2], [30, 30, 4]), np.repeat([0, 1, 0], [30, 30, 4])
    means = csr_array(np.array([random.multinomial(300, styles[s]) / 300 for s in style], "f4"))
    documents = Documents(means, means, profiles=None, clips=None, augmented=None, genres=genres, also=genres)
    errors = [documents.mistaken_by(PlsaScorer(kind="plsa", reweightings=n).fit(documents, 0)).sum() for n in (0, 30)]
    assert errors[1] < errors[0]
