import numpy as np
import pandas as pd
import pytest
from scipy import stats

import retest
from reliability import naive
from retest.data.measurements import Measurements
from retest.reliability import Pipeline, rank_pipelines, rank_scores

RNG = np.random.default_rng(0)
ITEMS, VISITS = np.arange(40) // 2, np.arange(40) % 2
SIGNAL = RNG.normal(size=(20, 4))[ITEMS]
GOOD, FAIR, POOR = (SIGNAL + noise * RNG.normal(size=(40, 4)) for noise in (0.4, 0.45, 2))


def frame(X):
    return pd.DataFrame(X).assign(subject=ITEMS, visit=VISITS)


def naive_gap(X, Z, rows):
    a, b = (naive.discriminability(naive.distances(Y[rows]), ITEMS[rows]) for Y in (X, Z))
    return a - b


def test_the_paired_jackknife_matches_loops():
    _, error = naive.jackknife(lambda rows: naive_gap(GOOD, FAIR, rows), ITEMS)
    gap = naive_gap(GOOD, FAIR, slice(None))
    tail = stats.t.sf(gap / error, 19)
    for alternative, expected in (
        ("greater", tail),
        ("less", 1 - tail),
        ("two-sided", 2 * min(tail, 1 - tail)),
    ):
        result = retest.compare(GOOD, FAIR, ITEMS, alternative=alternative)
        assert result.pvalue == pytest.approx(expected)
    _, error = naive.jackknife(lambda rows: naive_gap(GOOD, POOR, rows), ITEMS)
    expected = stats.t.interval(0.95, 19, naive_gap(GOOD, POOR, slice(None)), error)
    assert retest.compare(GOOD, POOR, ITEMS).interval == pytest.approx(expected)


def test_rounding_is_no_difference_and_unanimity_is_not_certainty():
    assert retest.compare(GOOD, GOOD * 3.3 + 7, ITEMS, statistic="i2c2").pvalue == 1
    assert retest.compare(SIGNAL[:8], np.zeros(8), ITEMS[:8]).pvalue == 2 * 0.5**4


def test_the_ranking_corrects_for_its_comparisons():
    table = retest.rank({"poor": POOR, "good": GOOD, "fair": FAIR, "copy": GOOD}, ITEMS)
    assert list(table)[:6] == ["pipeline", "value", "low", "high", "pvalue", "tied_with_best"]
    table = table.set_index("pipeline")
    assert table.tied_with_best.to_dict() == {
        "good": True,
        "copy": True,
        "fair": True,
        "poor": False,
    }
    alone = min(retest.compare(X, POOR, ITEMS).pvalue for X in (GOOD, FAIR))
    assert alone <= table.pvalue["poor"] <= 1.5 * alone * (1 + 1e-9)
    assert tuple(table.loc["poor", ["low", "high"]]) == retest.score(POOR, ITEMS).interval


def test_a_pipeline_gains_nothing_by_failing_on_hard_subjects():
    easy = np.argsort(retest.score(POOR, ITEMS).items.discriminability.to_numpy())[8:]
    rows = np.isin(ITEMS, easy)
    tables = {
        "all": frame(POOR),
        "easy": frame(POOR)[rows].sample(frac=1, random_state=0, ignore_index=True),
    }
    with pytest.warns(UserWarning, match="fewer measurements .* the 24 that every pipeline has"):
        table = retest.rank(tables, "subject", sessions="visit")
    assert list(table.value) == [pytest.approx(retest.score(POOR[rows], ITEMS[rows]).value)] * 2
    assert table.tied_with_best.all()


def test_labels_for_each_pipeline():
    rows = RNG.permutation(40)
    labels = {"items": {"a": ITEMS, "b": ITEMS[rows]}, "sessions": {"a": VISITS, "b": VISITS[rows]}}
    found = retest.compare(GOOD, POOR[rows], **labels)
    assert found.pvalue == pytest.approx(retest.compare(GOOD, POOR, ITEMS).pvalue)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (frame(POOR).assign(subject=ITEMS + 50), {"sessions": "visit"}, "share no measurement"),
        (frame(POOR).assign(visit=0), {"sessions": "visit"}, "given more than once"),
    ],
)
def test_what_cannot_be_matched_is_refused(other, options, message):
    with pytest.raises(retest.InputError, match=message):
        retest.rank({"a": frame(GOOD), "b": other}, "subject", **options)


def test_pipelines_must_agree_on_the_strata():
    a, b = frame(GOOD).assign(site=ITEMS % 2), frame(POOR).assign(site=1 - ITEMS % 2)
    with pytest.raises(retest.InputError, match="different strata"):
        retest.rank({"a": a, "b": b}, "subject", sessions="visit", strata="site")


def test_a_missing_row_without_sessions_cannot_be_matched():
    a, b = (frame(X).drop(columns="visit") for X in (GOOD, POOR))
    with pytest.raises(retest.InputError, match="row order cannot say which repeats of '0'"):
        retest.rank({"a": a, "b": b[1:].reset_index(drop=True)}, "subject")


def test_an_undefined_pipeline_is_listed_with_its_reason():
    table = retest.rank({"flat": 0 * GOOD, "good": GOOD}, ITEMS, statistic="dbicc")
    assert (list(table.pipeline), list(table.tied_with_best)) == (["good", "flat"], [True, False])
    assert "'flat' is left out" in " ".join(table.attrs["notes"])


def test_studies_are_weighted_by_their_items():
    parts = {"small": slice(10), "large": slice(10, 40)}
    pipelines = [
        Pipeline(name, {study: Measurements(X[rows], ITEMS[rows]) for study, rows in parts.items()})
        for name, X in (("good", GOOD), ("poor", POOR))
    ]
    poor = rank_pipelines(pipelines).table.iloc[1]
    values = [retest.score(POOR[rows], ITEMS[rows]).value for rows in parts.values()]
    assert poor.value == pytest.approx(np.average(values, weights=[5, 15]))
    errors = [
        naive.jackknife(lambda k, r=rows: naive_gap(GOOD, POOR, np.arange(40)[r][k]), ITEMS[rows])[
            1
        ]
        for rows in parts.values()
    ]
    t, df = poor.difference / np.hypot(errors[0] / 4, errors[1] * 3 / 4), 16 / (1 / 4 + 9 / 14)
    assert poor.pvalue == pytest.approx(2 * stats.t.cdf(t, df))


def scores():
    grid = pd.MultiIndex.from_product(
        [list("AB"), list("xyz"), range(8)], names=["reg", "atlas", "study"]
    )
    table = grid.to_frame(index=False)
    noise = 0.02 * np.random.default_rng(1).normal(size=48)
    gain = 0.05 * (table.reg == "B") + table.atlas.map({"x": 0, "y": 0.1, "z": 0.08})
    return table.assign(d=0.7 + gain + noise, n=10 + 5 * table.study)


def test_a_table_of_scores():
    table, columns = scores(), {"value": "d", "stages": ["reg", "atlas"], "study": "study"}
    wide = table.pivot(index="study", columns=["reg", "atlas"], values="d")
    equal = rank_scores(table, **columns).table.set_index("pipeline")
    alone = min(stats.ttest_rel(wide[c], wide["A", "x"]).pvalue for c in wide.columns[1:])
    assert equal.pvalue["Ax"] == pytest.approx(2.5 * alone)
    result = rank_scores(table.sample(frac=1, random_state=0), **columns, weight="n")
    assert result.table.value[0] == pytest.approx(
        np.average(wide["B", "y"], weights=10 + 5 * wide.index)
    )
    gaps = (wide.xs("y", axis=1, level=1) - wide.xs("z", axis=1, level=1)).mean(axis=1)
    effect = result.stage_effects()[0].set_index("stage").loc["atlas"]
    assert (effect.leader, effect.runner_up, effect.n_pairs) == ("y", "z", 2)
    assert effect.difference == pytest.approx(np.average(gaps, weights=10 + 5 * wide.index))
    effect = rank_scores(table, **columns).stage_effects()[0].set_index("stage").loc["atlas"]
    test = stats.ttest_1samp(gaps, 0)
    assert effect.pvalue == pytest.approx(6 * test.pvalue)  # two stages, three pairs of atlases
    assert (effect.low, effect.high) == pytest.approx(test.confidence_interval(1 - 0.05 / 6))
    partial = rank_scores(table[1:], **columns)
    assert list(partial.weights.index) == list("1234567")
    assert "fewer studies" in partial.notes[0]
    with pytest.raises(retest.InputError, match="several scores in one study"):
        rank_scores(table, value="d", stages=["reg"], study="study")


def test_row_numbers_do_not_match_tables_of_different_lengths():
    with pytest.raises(retest.InputError, match="row numbers cannot say"):
        retest.compare(pd.DataFrame(GOOD), pd.DataFrame(POOR[1:]), ITEMS)


@pytest.mark.parametrize(("variant", "draws"), [("mgc", 30), ("paper", 30 * 29)])
def test_the_convex_combination_null_is_that_of_chance(variant, draws):
    tester = retest.component("tester", "convex_combination", variant=variant)
    found = retest.compare(
        FAIR, GOOD, ITEMS, tester=tester, alternative="greater", n_resamples=30, rng=0
    )
    null, chance = found.null_distribution, retest.permutation_test(GOOD, ITEMS, rng=0)
    assert len(null) == 30 * 29
    assert null.std() == pytest.approx(np.sqrt(2) * chance.null_distribution.std(), rel=0.3)
    share = np.mean(null >= found.difference - 1e-12)
    assert found.pvalue == pytest.approx((draws * share + 1) / (draws + 1))
