from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigvalsh
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import retest
from reliability import naive
from retest.reliability import dataset

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=(90, 700))
HARD = {
    "offset": NORMAL + 1e8,
    "integers": RNG.integers(3, size=(90, 40)),
    "large integers": RNG.integers(3, size=(90, 40)) * 10**9 + 10**12,
    "bytes": (RNG.integers(2, size=(90, 40)) * 255).astype(np.uint8),
    "tenths": RNG.integers(3, size=(90, 40)) / 10,
    "duplicates": NORMAL[RNG.integers(30, size=90)],
    "near duplicates": NORMAL[RNG.integers(30, size=90)] + 1e-9 * NORMAL,
    "two far sites": NORMAL + 1e8 * (np.arange(90) % 2)[:, None],
    "one wild row": NORMAL * np.where(np.arange(90) == 0, 1e12, 1)[:, None],
    "constant features": np.hstack([NORMAL[:, :3], np.full((90, 50), 0.1)]),
}


def matrix(X, distance):
    return dataset(X, np.arange(np.shape(X)[0]) // 2, distance=distance).distances.whole()


@pytest.mark.parametrize("case", HARD)
def test_fast_euclidean_keeps_every_tie_and_order(case):
    X = HARD[case]
    found, expected = matrix(X, "euclidean"), cdist(X, X)
    assert np.array_equal(rankdata(found, axis=1), rankdata(expected, axis=1))
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    items = np.arange(90) // 3
    assert retest.score(X, items).value == pytest.approx(naive.discriminability(expected, items))


@pytest.mark.parametrize("case", ["offset", "integers", "tenths", "duplicates"])
def test_sparse_euclidean_keeps_every_tie_and_order(case):
    X = HARD[case]
    found = matrix(sparse.csr_matrix(X), "euclidean")
    assert np.array_equal(rankdata(found, axis=1), rankdata(cdist(X, X), axis=1))


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("decimals", [0, 3])
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("sqeuclidean", lambda X: cdist(X, X, "sqeuclidean")),
        ("manhattan", lambda X: cdist(X, X, "cityblock")),
        ("cosine", lambda X: cdist(X, X, "cosine")),
        ("correlation", lambda X: 1 - np.corrcoef(X)),
        ("spearman", lambda X: 1 - np.corrcoef(rankdata(X, axis=1))),
        ("hamming", lambda X: cdist(X, X, "hamming")),
        ("jaccard", lambda X: cdist(X != 0, X != 0, "jaccard")),
        ("dice", lambda X: cdist(X != 0, X != 0, "dice")),
    ],
)
def test_agrees_with_scipy(name, theirs, decimals, form):
    X = np.where(np.abs(NORMAL) > 0.7, NORMAL.round(decimals), 0)[:, :50]
    np.testing.assert_allclose(matrix(form(X), name), theirs(X), atol=1e-12)


@pytest.mark.parametrize(
    "name", ["euclidean", "manhattan", "cosine", "spearman", "hamming", "dice"]
)
def test_sparse_input_stays_sparse(name):
    """Dense, this table would take 16 GB."""
    rows, columns = np.repeat(np.arange(1000), 5), RNG.integers(2_000_000, size=(500, 5))
    X = sparse.coo_array(
        (np.ones(5000), (rows, np.repeat(columns, 2, 0).ravel())), (1000, 2_000_000)
    )
    assert retest.score(X, np.arange(1000) // 2, distance=name, transform="rank").value == 1


def test_equal_angles_tie():
    X = HARD["integers"][:30, :5] + np.eye(1, 5, dtype=int)
    exact = [[-Fraction(int(a @ b) ** 2, int(b @ b)) for b in X] for a in X]
    expected = [[sorted(row).index(value) + 1 for value in row] for row in exact]
    assert np.array_equal(rankdata(matrix(X, "cosine"), "min", axis=1), expected)
    assert set(matrix(NORMAL[:, :2], "correlation").ravel()) == {0, 2}


def test_geodesic_takes_matrices_or_triangles():
    matrices = np.array([np.corrcoef(series.reshape(7, 100)) for series in NORMAL[:8]])
    expected = [[np.linalg.norm(np.log(eigvalsh(a, b))) for b in matrices] for a in matrices]
    for X in (matrices, matrices[:, *np.triu_indices(7, 1)]):
        np.testing.assert_allclose(matrix(X, "geodesic"), expected, atol=1e-10)
    matrices[3] = 1
    with pytest.raises(retest.InputError, match=r"row 3 .* not positive definite"):
        matrix(matrices, "geodesic")
    assert matrix(matrices, retest.component("distance", "geodesic", ridge=1))[3, 0] > 0


def test_text_and_functions():
    words = ["kitten", "sitting", "", "été"]
    assert list(matrix(words, "edit")[0]) == [0, 3, 6, 5]
    assert list(matrix(words, lambda a, b: abs(len(a) - len(b)))[0]) == [0, 1, 6, 3]
    assert list(matrix([set(word) for word in words], lambda a, b: len(a ^ b))[0]) == [0, 4, 5, 5]
    X = NORMAL[:10, :4]
    assert np.array_equal(matrix(X, lambda a, b: np.abs(a - b).max()), cdist(X, X, "chebyshev"))


@pytest.mark.parametrize(
    ("X", "distance", "message"),
    [
        ([[1, 2], [3, 3], [1, 0], [2, 5]], "correlation", r"row 1 \(item '0'\) is constant"),
        ([[1, 2], [3, 3], [0, 0], [2, 5]], "cosine", "row 2 .* all zeros"),
        (NORMAL[:4], "dice", "none here is zero"),
        (NORMAL[:4], "geodesic", "neither a symmetric matrix"),
        (NORMAL[:4], "edit", "compares text"),
        (NORMAL[:4] * 1e200, "euclidean", "Rescale the data"),
        (list("abcd"), "euclidean", "use the distance 'edit'"),
        (np.abs(NORMAL[:4]), np.dot, "0 from itself"),
        (NORMAL[:4], lambda a, b: np.maximum(a - b, 0).sum(), "order of its two arguments"),
        (NORMAL[:4], lambda a, b: a - b, "one number"),
    ],
)
def test_refusals(X, distance, message):
    with pytest.raises(retest.InputError, match=message):
        matrix(X, distance)
