import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy, multivariate_normal

from genred.models.quantisers import Codebook, NearestVote
from genred.training.parts.lvq import Olvq1, learn
from genred.training.parts.mixtures import GenreMixtures
from genred.training.parts.tree import TreeCells
from genred.training.settings import Sample
from support.needs import data


def sample_of(rows, genres):
    return Sample(np.asarray(rows, np.float32), np.asarray(genres), np.bincount(genres), np.arange(len(genres)))


def doubt(genres, cells):
    """The entropy of the genre given the cell, times the number of rows."""
    return sum(entropy(np.bincount(genres[cells == cell])) * (cells == cell).sum() for cell in np.unique(cells))


@given(st.integers(0, 12))
def test_each_split_is_the_best_that_brute_force_finds(seed):
    random = np.random.default_rng(seed)
    genres = random.integers(0, 3, 100)
    sample = sample_of(random.normal(size=(100, 3)) + random.normal(size=(3, 3))[genres], genres)
    cells = np.zeros(100, int)
    for leaves in (2, 3, 4):
        candidates = (
            np.where((cells == cells[row]) & (sample.rows[:, column] > value), leaves, cells)
            for (row, column), value in np.ndenumerate(sample.rows)
        )
        least = min(doubt(genres, candidate) for candidate in candidates)
        cells = TreeCells(kind="tree", leaves=leaves).fit(sample, 0).cell(sample.rows)
        assert sorted(set(cells)) == list(range(leaves))
        assert doubt(genres, cells) == pytest.approx(least)


def lvq_pak(name):
    lines = [line.split() for line in data(f"lvq_pak/{name}").read_text().splitlines()[1:] if not line.startswith("#")]
    return np.array([line[:-1] for line in lines], np.float32), np.array([line[-1] for line in lines])


@pytest.mark.needs_data
def test_olvq1_on_lvq_paks_example():
    (rows, labels), (test_rows, test_labels) = lvq_pak("ex1.dat"), lvq_pak("ex2.dat")
    names, genres = np.unique(labels, return_inverse=True)
    settings = Olvq1(kind="olvq1", prototypes=200, steps_a_prototype=25)
    scores = [
        np.mean(names[settings.fit(sample_of(rows, genres), seed).classify(test_rows)] == test_labels)
        for seed in range(5)
    ]
    assert np.mean(scores) >= 0.895


def test_olvq1_rates_fall_when_right_and_are_capped_when_wrong():
    sample = sample_of([[1.0], [1.0], [1.0]], [0, 0, 1])
    start, own = np.zeros((1, 1), np.float32), np.array([0])
    assert learn(start, own, sample, np.array([0, 1]), 0.3)[0, 0] == pytest.approx(0.3 + 0.7 * 0.3 / 1.3)
    assert learn(start, own, sample, np.array([2, 2]), 0.3)[0, 0] == pytest.approx(-0.3 - 0.3 * 1.3)


@pytest.mark.parametrize(("start", "counts"), [("even", [10, 10]), ("proportional", [15, 5])])
def test_olvq1_start(start, counts):
    sample = sample_of(np.random.default_rng(0).normal(size=(400, 2)), [0] * 300 + [1] * 100)
    assert np.bincount(Olvq1(kind="olvq1", prototypes=20, start=start).fit(sample, 0).genres).tolist() == counts


@pytest.mark.parametrize(("neighbours", "winner"), [(1, 1), (2, 1), (3, 0)])
def test_the_nearest_prototypes_vote(neighbours, winner):
    vote = NearestVote(Codebook(np.array([[0], [1], [2]], np.float32)), np.array([1, 0, 0]), neighbours)
    assert vote.classify(np.array([[0.1]], np.float32)) == [winner]


def test_mixtures_give_log_likelihoods():
    random = np.random.default_rng(0)
    fitted = GenreMixtures(kind="gmm", components=3).fit(
        sample_of(random.normal(size=(250, 4)), [0] * 200 + [1] * 50), 0
    )
    row = random.normal(size=4).astype(np.float32)
    expected = [
        np.log(
            sum(
                np.exp(fitted.log_weights[c, g])
                * multivariate_normal.pdf(row, fitted.means[c, g], fitted.variances[c, g])
                for c in range(3)
            )
        )
        for g in range(2)
    ]
    np.testing.assert_allclose(fitted.count(row[None, None])[0], expected, atol=1e-4)
