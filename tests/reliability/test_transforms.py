import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import retest
from retest.reliability import dataset

X = np.array([[0, 2, 2, 8], [1, 0, 3, 4], [5, 5, 5, 5], [9, 0, 0, 1]], float)
VARIED = [0, 1, 3]


def apply(X, transform, **labels):
    return dataset(X, list("aabb"), transform=transform, **labels).features


def named(name, **parameters):
    return retest.component("transform", name, **parameters)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ("rank", [[0, 0.5, 0.5, 1], [1 / 3, 0, 2 / 3, 1], [1, 1, 1, 1], [1, 0, 0, 0.5]]),
        (named("rank", plain=True), stats.rankdata(X, axis=1)),
        (["center", "rank"], stats.rankdata(X, axis=1)),
        ("rank_features", stats.rankdata(X, axis=0)),
        ("log", np.log(X + 0.01)),
        (named("log", offset=2), np.log(X + 2)),
        ("center", X - X.mean(1, keepdims=True)),
        ("unit", X / np.linalg.norm(X, axis=1, keepdims=True)),
        (["cpm", named("log", offset=1)], np.log(1e6 * X / X.sum(1, keepdims=True) + 1)),
        ("zscore", stats.zscore(X, ddof=1)),
        ("minmax", (X - X.min(0)) / np.ptp(X, axis=0)),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_values(transform, expected, form):
    found = apply(form(X), transform)
    np.testing.assert_allclose(found.toarray() if sparse.issparse(found) else found, expected)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("zscore_rows", lambda x: stats.zscore(x, ddof=1)),
        ("unit_variance", lambda x: x / x.std(ddof=1)),
        ("minmax_rows", lambda x: (x - x.min()) / np.ptp(x)),
    ],
)
def test_a_constant_row_becomes_zeros(name, formula):
    found = apply(X / 50, name)
    np.testing.assert_allclose(found[VARIED], [formula(row) for row in X[VARIED]], atol=1e-14)
    assert not found[2].any()


def test_a_constant_feature_gains_no_noise():
    assert not dataset(np.full((6, 1), 0.1), list("aabbcc"), transform="zscore").features.any()


def test_bins():
    table = pd.DataFrame(X, columns=["chr1:0", "chr1:499,999-500,100", "chr1_500000", "X:7"])
    assert apply(table, "bin")[0].tolist() == [2, 2, 8]
    assert apply(table, named("bin", width=0))[0].tolist() == [4, 8]
    with pytest.raises(retest.NotApplicableError, match="exclude 'gene_1'"):
        apply(table.assign(gene_1=1), "bin")


def test_group_means():
    by_strata = apply(X, "remove_group_means", strata=[1, 1, 2, 2], sessions=[1, 2, 1, 2])
    np.testing.assert_allclose(by_strata[0], (X[0] - X[1]) / 2)
    np.testing.assert_allclose(
        apply(X, "remove_group_means", sessions=[1, 2, 1, 2])[0], (X[0] - X[2]) / 2
    )


def test_removing_session_means_does_not_fake_reliability():
    rng, rows = np.random.default_rng(0), np.arange(20)
    options = {
        "transform": "remove_group_means",
        "sessions": rows % 2,
        "n_resamples": 39,
        "rng": rng,
    }
    results = [retest.score(rng.normal(size=(20, 3000)), rows // 2, **options) for _ in range(60)]
    assert np.mean([result.value for result in results]) == pytest.approx(0.5, abs=0.03)
    assert np.mean([result.pvalue <= 0.05 for result in results]) < 0.15


@pytest.mark.parametrize(
    ("values", "transform", "message"),
    [
        (X - 1, "log", "row 0 .*feature '0' is -1"),
        (0 * X, "log", "needs a positive value"),
        (X, named("log", offset=0), "Raise the offset"),
        (sparse.csr_array(-X), "cpm", "row 0 .*feature '1' is -2"),
        (X * [[1], [0], [1], [1]], "cpm", "row 1 .*no counts"),
        (X, "bin", "named by their locus"),
        (X, "remove_group_means", "Name the strata or sessions"),
    ],
)
def test_refusals(values, transform, message):
    with pytest.raises(retest.InputError, match=message):
        apply(values, transform)
