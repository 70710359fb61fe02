"""The kappas and Krippendorff's alpha, against their peers."""

from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import retest
from retest.interfaces import Design, Prepared

LEVELS = ["none", "mild", "moderate", "severe"]


def ratings(n_raters, gaps=0.0, n_items=40, noise=0.7):
    """Items × raters."""
    rng = np.random.default_rng(n_raters)
    seen = rng.normal(size=(n_items, 1)) + noise * rng.normal(size=(n_items, n_raters))
    codes = 1.0 * np.searchsorted([-0.5, 0.5, 1.3], seen + 0.2 * np.arange(n_raters))
    return np.where(rng.random(codes.shape) < gaps, np.nan, codes)


def scored(table, name, **parameters):
    items, raters = np.indices(table.shape).reshape(2, -1)
    statistic = retest.component("statistic", name, **parameters)
    return retest.score(table.ravel(), items, sessions=raters, statistic=statistic)


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_cohens_kappa_is_scikit_learns(weights):
    table = ratings(2, gaps=0.1)
    expected = cohen_kappa_score(*table[~np.isnan(table).any(axis=1)].T, weights=weights)
    assert scored(table, "cohen_kappa", weights=weights or "none").value == pytest.approx(expected)


def test_with_more_raters_it_is_congers():
    table = ratings(4)
    pairs = list(combinations(table.T, 2))
    observed = np.mean([np.mean(a == b) for a, b in pairs])
    chance = np.mean([np.mean(a[:, None] == b) for a, b in pairs])
    assert scored(table, "cohen_kappa").value == pytest.approx((observed - chance) / (1 - chance))


def test_fleisss_kappa_is_statsmodels():
    table = ratings(5)
    expected = fleiss_kappa(aggregate_raters(table)[0])
    assert scored(table, "fleiss_kappa").value == pytest.approx(expected)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
@pytest.mark.parametrize("gaps", [0, 0.45])
def test_alpha_is_the_krippendorff_packages(level, gaps):
    table = ratings(4, gaps) ** 2
    expected = krippendorff.alpha(table.T, level_of_measurement=level)
    assert scored(table, "krippendorff_alpha", level=level).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("cohen_kappa", {"weights": "linear"}),
        ("fleiss_kappa", {}),
        ("krippendorff_alpha", {"level": "ordinal"}),
    ],
)
def test_shortcuts_with_gaps_and_several_features(name, parameters):
    statistic, X = retest.component("statistic", name, **parameters), ratings(2, 0.2, 36)
    design = Design.of(*np.indices((12, 3)).reshape(2, -1), np.arange(36) // 6)
    fast, plain = statistic.prepare(X, design), Prepared(statistic, X, design)
    order = np.roll(np.arange(36).reshape(12, 3), (1, 1), (0, 0))
    order[:, 0] = order[::-1, 0].copy()
    assert fast.permuted(order.reshape(1, -1)) == pytest.approx(
        plain.permuted(order.reshape(1, -1))
    )
    assert fast.without_items() == pytest.approx(plain.without_items())
    assert fast.without_clusters() == pytest.approx(plain._without(design.units))


def test_perfect_agreement_and_none_on_a_rare_category_leave_doubt():
    perfect = scored(ratings(2, noise=0)[:, [0, 0]], "cohen_kappa")
    assert (perfect.value, perfect.interval.high) == (1, 1)
    assert perfect.interval.low < 0.9
    rare = np.zeros((60, 2))
    rare[:2, 0] = rare[2:4, 1] = 1
    assert scored(rare, "cohen_kappa").interval.high > 0.5


def test_words_through_every_interface(cli, tmp_path):
    def frame(table):
        items, raters = np.indices(table.shape).reshape(2, -1)
        grades = np.array(LEVELS)[table.ravel().astype(int)]
        return pd.DataFrame({"patient": items, "rater": raters, "grade": grades})

    good, poor = ratings(2, noise=0.2), ratings(2, noise=3)
    expected = scored(good, "cohen_kappa", weights="linear").value
    frame(good).to_csv(tmp_path / "good.csv", index=False)
    frame(poor).to_csv(tmp_path / "poor.csv", index=False)
    linear = retest.component("statistic", "cohen_kappa", weights="linear")
    options = {"items": "patient", "sessions": "rater", "statistic": linear}
    table = retest.rank({"poor": frame(poor), "good": frame(good)}, **options, levels=LEVELS)
    assert table["value"][0] == pytest.approx(expected)
    assert list(table["tied_with_best"]) == [True, False]

    words = "session=rater", "statistic=cohen_kappa", "statistic.weights=linear", "report=true"
    levels = f"levels=[{','.join(LEVELS)}]"
    for task, inputs, name in (("score", [], "score"), ("rank", ["poor.csv"], "results")):
        run = cli(task, "good.csv", *inputs, *words, levels)
        assert pd.read_csv(run.folder / f"{name}.csv")["value"][0] == pytest.approx(expected)

    with pytest.raises(retest.InputError, match=r"have no order.*levels="):
        retest.score(frame(good), **options)
    with pytest.raises(retest.InputError, match="who gave each rating"):
        retest.score(good.ravel(), np.arange(80) // 2, statistic="cohen_kappa")
    with pytest.raises(retest.InputError, match="these measurements are categories"):
        retest.score(frame(good), **options, levels=LEVELS, covariates=np.arange(80.0))
