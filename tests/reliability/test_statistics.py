import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from threadpoolctl import threadpool_limits

import retest
from reliability import naive
from retest.inference import row_matrix
from retest.interfaces import Design, RowMatrix, within_sums
from retest.registry import installed
from retest.reliability import dataset, distance_correlation
from retest_plugins.distances import _gram
from retest_plugins.statistics import _counted
from retest_plugins.statistics._downdate import leading_without
from retest_plugins.statistics._kernel import median_bandwidth

D = naive.distances
ORACLES = [
    ("discriminability", {}, lambda X, i, s: naive.discriminability(D(X), i)),
    (
        "discriminability",
        {"weights": "items"},
        lambda X, i, s: naive.discriminability(D(X), i, by_item=True),
    ),
    (
        "discriminability",
        {"rivals": "session"},
        lambda X, i, s: naive.discriminability(D(X), i, sessions=s),
    ),
    (
        "discriminability",
        {"rivals": "session", "weights": "items"},
        lambda X, i, s: naive.discriminability(D(X), i, sessions=s, by_item=True),
    ),
    ("dbicc", {"weights": "items"}, lambda X, i, s: naive.dbicc(D(X), i, by_item=True)),
    ("dbicc", {}, lambda X, i, s: naive.dbicc(D(X), i)),
    ("disco", {}, lambda X, i, s: naive.disco(D(X), i)),
    ("dcorr", {}, lambda X, i, s: naive.dcorr(D(X), i)),
    ("dcorr", {"biased": True}, lambda X, i, s: naive.dcorr(D(X), i, True)),
    ("fingerprint", {}, lambda X, i, s: naive.fingerprint(D(X), i, s)),
    ("fingerprint", {"method": "nearest"}, lambda X, i, s: naive.fingerprint(D(X), i)),
    ("i2c2", {}, lambda X, i, s: naive.i2c2(X, i)),
    ("i2c2", {"two_way": True}, naive.i2c2),
    ("icc", {}, lambda X, i, s: naive.icc(X, i)),
    ("picc", {}, lambda X, i, s: naive.picc(X, i)),
]
MANY_ITEMS = [s for s in installed("statistic") if s.name != "mmd" and not s.takes_categories]
each_statistic = pytest.mark.parametrize("statistic", MANY_ITEMS, ids=lambda s: s.name)


def study(sizes, width, seed=0):
    rng, items = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(sizes), width))[items] + 1.5 * rng.normal(size=(len(items), width))
    sessions, rows = np.concatenate([np.arange(n) for n in sizes]), rng.permutation(len(items))
    return X[rows], items[rows], sessions[rows]


@pytest.mark.parametrize(("name", "parameters", "oracle"), ORACLES)
@pytest.mark.parametrize("kind", ["ties", "wide", "outlier"])
def test_value_and_jackknife_match_loops(name, parameters, oracle, kind):
    X, items, sessions = study((2, 4, 1, 3, 2, 5, 2, 1, 4), 60 if kind == "wide" else 3)
    X = np.rint(X / 2) if kind == "ties" else X
    X[0] *= 1e9 if kind == "outlier" else 1
    statistic = retest.component("statistic", name, **parameters)
    estimate = dataset(X, items, sessions=sessions).estimate(statistic)
    found, correction = estimate.jackknife, estimate.jackknife.value - estimate.value
    left, error = naive.jackknife(lambda k: oracle(X[k], items[k], sessions[k]), items)
    assert estimate.value == pytest.approx(oracle(X, items, sessions), abs=1e-6)
    assert found.replicates - correction == pytest.approx(left, abs=1e-6)
    assert found.standard_error == pytest.approx(np.hypot(error, found.doubt), abs=1e-6)


@given(st.lists(st.integers(0, 3), min_size=9, max_size=9), st.permutations("aaabbccde"))
def test_ties_match_loops(x, items):
    data, d, items = dataset(x, items), D(x), np.array(items)
    for name, oracle in (
        ("discriminability", naive.discriminability),
        ("fingerprint", naive.fingerprint),
    ):
        found = data.estimate(retest.component("statistic", name)).jackknife
        left, _ = naive.jackknife(lambda k, oracle=oracle: oracle(d[k][:, k], items[k]), items)
        assert [found.value, *found.replicates] == pytest.approx([oracle(d, items), *left])


def test_strata_match_loops_when_items_cross_them():
    X, items, sessions = study((3, 2, 4, 3, 1, 3, 2, 2, 3, 2), 3)
    strata = np.where(items == 9, 2, (items + (sessions == 2)) % 2)
    result, d = retest.score(X, items, strata=strata), D(X)
    used = strata < 2
    left, error = naive.jackknife(
        lambda k: naive.discriminability(
            d[used][:, used][k][:, k], items[used][k], strata[used][k]
        ),
        items[used],
    )
    assert result.value == pytest.approx(naive.discriminability(d, items, strata))
    assert [*result.items.value_without, result.standard_error] == pytest.approx([*left, error])
    assert "Left out 1 stratum" in " ".join(result.notes)
    assert "Repeats in different strata were not compared" in " ".join(result.notes)


@each_statistic
def test_blocks_threads_and_sparse_input_change_nothing(statistic, monkeypatch):
    X, items, sessions = study((2, 3, 4) * 40, 600)
    X[np.abs(X) < 2] = 0

    def run(X):
        estimate = dataset(X, items, sessions=sessions).estimate(statistic)
        value, left = estimate.value, estimate.jackknife.replicates
        return np.concatenate([[value], left, estimate.null(20, np.random.default_rng(0))])

    with threadpool_limits(1):
        held = run(X)
    with threadpool_limits(2):
        assert np.array_equal(run(X), held)
    monkeypatch.setattr(row_matrix, "KEPT_SIZE", 0)
    monkeypatch.setattr(row_matrix, "MOST_HELD_BYTES", 0)
    monkeypatch.setattr(_counted, "_TILE", 100)
    monkeypatch.setattr(_gram, "_WHOLE_GRAM", 0)
    assert run(X) == pytest.approx(held, abs=1e-10)
    assert run(sparse.coo_matrix(X)) == pytest.approx(held, abs=1e-10)


@pytest.mark.parametrize("distance", ["euclidean", "sqeuclidean", "correlation"])
@pytest.mark.parametrize("width", [3, 60])
@pytest.mark.parametrize("kind", ["whole", "tenths", "far off", "copies", "parallel"])
def test_counting_by_tiles_keeps_the_ties_of_a_sort(distance, width, kind, monkeypatch):
    rng = np.random.default_rng(0)
    items = rng.permutation(np.repeat(np.arange(60), (1, 2, 2, 3, 5) * 12))
    X = rng.integers(3, size=(len(items), width)) + 3.0 * (np.arange(width) == 0)
    copies = rng.normal(size=(20, width))[rng.integers(20, size=len(X))]
    parallel = np.outer(rng.uniform(1, 2, len(X)), rng.normal(size=width))
    X = {
        "parallel": parallel,
        "whole": X,
        "tenths": X / 10,
        "far off": X / 10 + 1e6,
        "copies": copies,
    }[kind]

    def run():
        result = retest.score(X, items, strata=items % 2, distance=distance, transform="raw")
        scores = result.measurements["discriminability"]
        return np.concatenate(
            [[result.value, result.pooled.value], result.items.value_without, scores]
        )

    by_sorting = run()
    monkeypatch.setattr(row_matrix, "KEPT_SIZE", 0)
    monkeypatch.setattr(_gram, "_WHOLE_GRAM", 0)
    monkeypatch.setattr(_counted, "_TILE", 20)
    monkeypatch.setattr(_counted, "_MOST_CLOSE", 1)
    has_tiles = dataset(X, items, distance=distance).distances.tiles is not None
    assert has_tiles or (distance, kind) == ("correlation", "whole")
    assert run() == pytest.approx(by_sorting, abs=1e-13, nan_ok=True)


def test_hidden_ties_are_sorted_and_not_settled_one_by_one():
    X, design = np.random.default_rng(0).normal(size=(900, 14)), Design.of(np.arange(900) // 3)
    assert _counted.suits_counting(_gram.squared_distances(X), design)
    assert not _counted.suits_counting(_gram.squared_distances(X.round() / 10), design)


@pytest.mark.parametrize("sizes", [(30,) * 8, (60, 45, 1, 2, 2, 3, 30), (20, 15, 15), (2, 3) * 9])
@pytest.mark.parametrize("streams", [False, True])
def test_sums_within_items_match_loops(sizes, streams, monkeypatch):
    monkeypatch.setattr(row_matrix, "MOST_HELD_BYTES", 0)
    rng = np.random.default_rng(0)
    design = Design.of(rng.permutation(np.repeat(np.arange(len(sizes)), sizes)))
    M = rng.random((len(design),) * 2) * (1 - np.eye(len(design)))
    orders = np.array([rng.permutation(len(design)) for _ in range(3)], np.int32)
    expected = [
        [sum(M[np.ix_(rows, rows)].sum() for rows in order[group]) for group in design.members]
        for order in orders
    ]
    matrix = RowMatrix(len(M), M.__getitem__) if streams else M
    assert within_sums(matrix, design, orders, symmetric=False) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("spectrum", ["flat", "tied", "steep"])
@pytest.mark.parametrize("rank", [1, 3, 50])
def test_a_downdate_finds_the_leading_axis(spectrum, rank):
    rng = np.random.default_rng(0)
    scales = {"flat": 1, "tied": 1, "steep": 0.5 ** np.arange(40)}[spectrum]
    U, singular, _ = np.linalg.svd(rng.normal(size=(200, 40)) * scales, full_matrices=False)
    singular = np.ones(40) if spectrum == "tied" else singular
    lost = (U * singular).reshape(-1, 40)[: 200 // rank * rank].reshape(-1, rank, 40)
    values, axes = leading_without(singular**2, lost)
    left = np.diag(singular**2) - lost.mT @ lost
    assert values == pytest.approx(np.linalg.eigvalsh(left)[:, -1], rel=1e-10)
    assert (left @ axes[..., None])[..., 0] == pytest.approx(values[:, None] * axes, abs=1e-8)


def test_picc_with_many_components_matches_loops():
    X, items, _ = study((2, 3) * 14, 55)
    found = dataset(X, items).estimate(retest.component("statistic", "picc")).jackknife
    left, _ = naive.jackknife(lambda k: naive.picc(X[k], items[k]), items)
    assert [found.value, *found.replicates] == pytest.approx([naive.picc(X, items), *left])


@pytest.mark.parametrize("name", ["discriminability", "dcorr", "fingerprint"])
def test_permutations_of_few_large_items_match_loops(name):
    X, items, _ = study((20, 15, 15), 2)
    prepared = dataset(X, items).estimate(retest.component("statistic", name)).parts[0].prepared
    orders = np.array([np.random.default_rng(seed).permutation(50) for seed in range(3)])
    expected = [getattr(naive, name)(D(X[order]), items) for order in orders]
    assert prepared.permuted(orders) == pytest.approx(expected)


@pytest.mark.parametrize("size", [7, 8, 700])
@pytest.mark.parametrize("levels", [2, 5, 10**6])
def test_median_bandwidth_is_exact(size, levels):
    x = np.random.default_rng(0).integers(levels, size=size)
    d = np.abs(x[:, None] - x)
    assert median_bandwidth(RowMatrix.of(d))[0] == (np.median(d[np.triu_indices(size, 1)]) or 1)


@each_statistic
def test_constant_data_is_at_chance_or_has_a_reason(statistic):
    result = retest.score(
        np.full((8, 60), 0.1), list("aabbccdd"), statistic=statistic, n_resamples=19
    )
    if np.isnan(result.value):
        assert f"is undefined: {statistic.undefined_when}" in str(result)
        assert np.isnan(result.pvalue)
    else:
        assert (result.value, result.pvalue) == pytest.approx((result.chance, 1))


@each_statistic
def test_identical_repeats_are_perfect(statistic):
    X, items = np.repeat(np.random.default_rng(0).normal(size=(6, 2)), 3, 0), np.arange(18) // 3
    result = retest.score(X, items, statistic=statistic, n_resamples=99, rng=0)
    assert result.pvalue == 0.01
    if statistic.name not in ("dcorr", "hsic"):
        assert result.value == statistic.bounds[1]
    if statistic.bounds == (0, 1):
        assert result.interval == pytest.approx((0.025 ** (1 / 6), 1))


def test_the_lower_end_of_a_variance_ratio_allows_for_one_more_item_beyond_the_worst():
    X, items, _ = study((2,) * 40, 4)
    X[:, 0] += 4 * np.sin(items)
    left = np.array([naive.dcorr(D(X[items != k]), items[items != k]) for k in range(40)])
    pulls = np.sqrt(39 / 40) * (left - left.mean())
    value = naive.dcorr(D(X), items) - 1.5 * pulls.max()
    error = np.sqrt(np.sum(pulls**2) + (1.5 * pulls.max()) ** 2)
    expected = np.tanh(np.arctanh(value) - stats.t.ppf(0.975, 39) * error / (1 - value**2))
    assert retest.score(X, items, statistic="dcorr").interval.low == pytest.approx(expected)


def test_icc_agrees_with_pingouin():
    import pingouin

    X, items, sessions = study((3,) * 9, 3)
    X += sessions[:, None]
    ours = retest.score(X, items, sessions=sessions, statistic="icc").details.tables["features"]
    for column in range(3):
        table = pd.DataFrame({"item": items, "session": sessions, "x": X[:, column]})
        theirs = pingouin.intraclass_corr(table, "item", "session", "x")
        own = ours[ours.feature == str(column)]
        np.testing.assert_allclose(own[["value", "F", "pvalue"]], theirs[["ICC", "F", "pval"]])
        np.testing.assert_allclose(
            own[["F_low", "F_high"]], np.stack(theirs.iloc[:, -1]), atol=0.0051
        )


def test_a_feature_that_only_counts_sessions_has_no_consistency():
    X, items, sessions = study((3,) * 7, 2)
    icc = retest.component("statistic", "icc", model=3)
    padded = np.column_stack([X, 0.1 * sessions + 0.3, (items == 2) * 0.7])
    found = retest.score(padded, items, sessions=sessions, statistic=icc)
    assert found.details.figures["n_undefined_features"] == 1
    left, _ = naive.jackknife(
        lambda k: (
            retest.score(padded[k], items[k], sessions=sessions[k], statistic=icc).tested_value
        ),
        items,
    )
    correction = found.value - found.tested_value
    assert list(found.items.value_without - correction) == pytest.approx(left)


def test_discriminability_agrees_with_hyppo_and_hsic_with_loops():
    from hyppo.discrim import DiscrimOneSample

    X, items, _ = study((2, 3, 1, 4) * 5, 10)
    theirs = DiscrimOneSample(remove_isolates=False).statistic(D(X), items)
    assert retest.score(X, items).value == pytest.approx(theirs, abs=1e-12)
    assert retest.score(X, items, statistic="hsic").value == pytest.approx(naive.hsic(D(X), items))


def test_covariate_dcorr_agrees_with_hyppo():
    from hyppo.independence import Dcorr

    X, items, _ = study((2,) * 12, 4)
    age, data = np.where(items == 3, np.nan, items**2.0), dataset(X, items)
    expected = Dcorr().statistic(X[items != 3], age[items != 3, None])
    assert distance_correlation(data, age, categorical=False) == pytest.approx(expected)
    found = distance_correlation(data, (items % 3).astype(str), categorical=True)
    assert found == pytest.approx(naive.dcorr(D(X), items % 3))
    assert distance_correlation(data, ["f"] * 24, categorical=True) == 0
