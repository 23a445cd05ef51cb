import numpy as np
import pytest
from scipy.sparse import csr_array

from genred.models.projection import Projection
from genred.training.parts.documents import Documents
from genred.training.parts.network import Regularisation, fit_network
from genred.training.parts.window_network import NetworkScorer


@pytest.mark.parametrize("hidden", [[32], [32, 16]])
def test_it_learns_what_no_line_separates(hidden):
    rows = np.random.default_rng(0).normal(size=(2000, 2)).astype(np.float32)
    classes = (rows.prod(axis=1) > 0).astype(int)
    layers = fit_network(rows, np.eye(2)[classes], hidden=hidden, steps=800, regularisation=Regularisation(0), seed=0)
    assert np.mean(Projection(np.zeros(2), np.ones(2), *layers).apply(rows).argmax(axis=1) == classes) > 0.93


def share_taken_for_the_larger_genre(balance):
    """Two genres that overlap, one with nine times the clips of the other."""
    random = np.random.default_rng(0)
    genres = np.repeat([0, 1], [900, 100])
    means = csr_array((random.normal(size=(1000, 4)) + genres[:, None] - 0.5).astype(np.float32))
    documents = Documents(means, means, np.zeros((1000, 1)), np.arange(1000), np.zeros(1000, bool), genres, genres)
    scorer = NetworkScorer(kind="network", balance=balance).fit(documents, seed=0)
    return np.mean(scorer.score(random.normal(size=(2000, 4)).astype(np.float32)).argmax(axis=1) == 0)


def test_a_large_genre_gets_a_head_start_only_if_asked():
    assert share_taken_for_the_larger_genre(1) == pytest.approx(0.5, abs=0.08)
    assert share_taken_for_the_larger_genre(0) > 0.75
