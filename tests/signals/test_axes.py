import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from fedspeak.signals.text import axes
from fedspeak.signals.text.axes import Shares


def shares_of(texts, words, length, seed=0):
    """Texts that draw on Zipf's law, each within one of five overlapping topics."""
    rng = np.random.default_rng(seed)
    odds = 1 / np.arange(1, words + 1)
    said = (
        rng.choice(words, (texts, length), p=odds / odds.sum()) + rng.integers(5, size=(texts, 1)) * 3
    ) % words
    places = np.arange(texts).repeat(length), said.ravel()
    return sparse.csr_array((np.full(said.size, 1 / length), places), (texts, words))


@pytest.mark.parametrize(("texts", "words"), [(320, 900), (500, 120)])
def test_beyond_300_texts_they_are_scikit_learns_randomised_svd(texts, words):
    shares = shares_of(texts, words, 60)
    _, sizes, mixes = randomized_svd(shares.T, 20, n_iter=2, random_state=0)
    expected = shares.T @ (mixes.T / sizes)
    expected *= np.sign(expected[np.abs(expected).argmax(axis=0), range(20)])
    found = Shares(shares).principal_axes(20)
    np.testing.assert_allclose(found, expected, atol=1e-10)
    np.testing.assert_allclose(Shares(shares).times(found), shares @ expected, atol=1e-10)


def test_very_many_short_texts_keep_nearly_all_that_the_exact_axes_do(monkeypatch):
    monkeypatch.setattr(axes, "_randomised", None)
    shares = shares_of(10_000, 400, 9)
    found = Shares(shares, short=True).principal_axes(20)
    np.testing.assert_allclose(found.T @ found, np.eye(20), atol=1e-8)
    exact = np.linalg.eigvalsh((shares.T @ shares).toarray())[::-1][:20]
    np.testing.assert_allclose(((shares @ found) ** 2).sum(axis=0), exact, rtol=0.01)


def test_very_many_copies_of_a_few_texts_have_only_that_many_dimensions():
    few = shares_of(4, 400, 30)
    found = Shares(few[np.arange(10_000) % 4], short=True).principal_axes(20)
    np.testing.assert_allclose(found, Shares(few).principal_axes(20), atol=1e-8)


@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(200, 30, 30), (200, 30, 3), (20, 30, 20), (30, 30, 0)]
)
def test_the_basis_is_lapacks(rows, columns, rank):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    np.testing.assert_allclose(
        axes._orthonormal(matrix.copy()), linalg.qr(matrix, mode="economic")[0], atol=1e-12
    )
