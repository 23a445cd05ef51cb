import numpy as np
import pytest
from sklearn.cluster import KMeans

from genred.training.parts import kmeans
from genred.training.parts.words import KMeansWords
from genred.training.settings import Sample


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.setattr(kmeans, "_PAIRS_AT_ONCE", 5000)
    return np.random.default_rng(0).normal(100, 1, (3000, 8)).astype(np.float32)


@pytest.mark.parametrize("rounds", [1, 8, 200])
def test_the_words_are_those_of_scikit_learn(rows, rounds):
    words = KMeansWords(kind="kmeans", words=150, rounds=rounds, softness=1).fit(Sample(rows, None, None, None), seed=3)
    reference = KMeans(150, init="random", n_init=1, max_iter=rounds, tol=0, random_state=3).fit(rows)
    assert words.centres == pytest.approx(reference.cluster_centers_, abs=1e-3)
    assert words.blur == pytest.approx(reference.inertia_ / len(rows), rel=1e-4)


def test_any_number_of_threads_gives_the_same_bits(rows):
    assert len({kmeans.kmeans(rows, rows[:150], 10, threads).centres.tobytes() for threads in (1, 2, 7)}) == 1


def test_an_empty_cluster_takes_the_farthest_row():
    rows = np.array([[0], [0], [1], [9]], np.float32)
    assert sorted(kmeans.kmeans(rows, rows[[0, 1, 2]], 5).centres.ravel()) == pytest.approx([0, 1, 9], abs=1e-5)
