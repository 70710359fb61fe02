"""The SEM, limits of agreement and their kin."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq

import retest
from retest import InputError
from retest.reliability.features import agreement
from retest.results.plots import panels

ITEMS, SESSIONS = np.indices((15, 2)).reshape(2, -1)
X = 20 + np.random.default_rng(0).normal(size=(30, 3)) + ITEMS[:, None] / 3 + SESSIONS[:, None]


def figures(result, feature="0"):
    return result.agreement[result.agreement.feature == feature].set_index("figure")


def stretched(change, student):
    """The span of Student's interval and the roots of Hall's transformation."""
    n, error = len(change), stats.sem(change)
    skew, t = stats.skew(change) / np.sqrt(n), (student[1] - change.mean()) / error

    def hall(u, end):
        return u + skew * u**2 / 3 + skew**2 * u**3 / 27 + skew / 6 - end

    low, high = (change.mean() - error * brentq(hall, -1e3, 1e3, (end,)) for end in (t, -t))
    return [min(low, student[0]), max(high, student[1])]


def test_each_figure_follows_its_formula_in_any_order_of_rows():
    rows = np.random.default_rng(1).permutation(30)
    result = retest.score(X[rows], ITEMS[rows], sessions=SESSIONS[rows] + 9, statistic="icc")
    first, second = X[:, 1].reshape(-1, 2).T
    change, found = second - first, figures(result, "1")
    sem, margin = np.sqrt(np.mean(change**2) / 2), 1.96 * change.std(ddof=1)
    covariance = np.cov(first, second, ddof=0)
    assert found.value.to_dict() == pytest.approx(
        {
            "sem": sem,
            "repeatability": 1.96 * np.sqrt(2) * sem,
            "cv": sem / X[:, 1].mean(),
            "bias": change.mean(),
            "lower_limit": change.mean() - margin,
            "upper_limit": change.mean() + margin,
            "concordance": 2 * covariance[0, 1] / (covariance.trace() + change.mean() ** 2),
        }
    )
    paired = stats.ttest_rel(second, first).confidence_interval()
    assert list(found.loc["bias", ["low", "high"]]) == pytest.approx(stretched(change, paired))
    normal = sem * np.sqrt(15 / stats.chi2.ppf([0.975, 0.025], 15))
    assert found.low["sem"] <= normal[0] + 1e-9 < normal[1] <= found.high["sem"]
    assert ((found.low < found.value) & (found.value < found.high)).all()


def test_what_is_not_known_is_not_given():
    found = figures(retest.score(X[:, 0] - 22, ITEMS))
    assert list(found.index) == ["sem", "repeatability", "cv"]
    assert found.loc["cv", ["value", "low", "high"]].isna().all()
    exact = figures(retest.score(ITEMS * 0.1 + 1, ITEMS, sessions=SESSIONS))
    assert list(exact.value) == [0, 0, 0, 0, 0, 0, 1]
    assert exact.low.isna().all()
    with pytest.raises(InputError, match="numeric features"):
        retest.score(list("abab"), list("xxyy"), distance="edit", agreement=True)


def test_logarithms_have_no_cv():
    result = retest.score(X[:, 0], ITEMS, transform="log", statistic="icc")
    assert list(figures(result).index) == ["sem", "repeatability"]
    assert "After 'log', the SEM" in str(result)


def test_a_covariate_that_follows_the_sessions_changes_no_figure():
    motion = pd.DataFrame({"motion": SESSIONS / 2 + np.sin(np.arange(30) ** 2)})
    plain, adjusted = (
        retest.score(X[:, 0], ITEMS, sessions=SESSIONS, statistic="icc", covariates=given)
        for given in (None, motion)
    )
    pd.testing.assert_frame_equal(figures(adjusted), figures(plain).drop("concordance"))
    np.testing.assert_array_equal(adjusted.arrays["paired_values"].T.ravel(), X[:, 0])
    assert "without that adjustment" in str(adjusted)


def test_three_sessions_with_gaps():
    items, sessions = np.indices((10, 3)).reshape(2, -1)[:, 1:]
    found = retest.score(X[1:, 0], items, sessions=sessions).agreement
    wide = pd.Series(X[1:, 0], [items, sessions]).unstack()
    within = (wide.sub(wide.mean(axis=1), axis=0) ** 2).sum().sum() / 19
    assert found.value[0] == pytest.approx(np.sqrt(within))
    bias = found.query("figure == 'bias'").set_index(["first_session", "second_session"]).value
    pairs = (0, 1), (0, 2), (1, 2)
    assert bias.to_dict() == pytest.approx(
        {(str(a), str(b)): (wide[b] - wide[a]).mean() for a, b in pairs}
    )


def test_one_feature_is_drawn_against_itself_and_many_get_maps_when_asked():
    record = retest.score(X[:, 0], ITEMS, sessions=SESSIONS, statistic="icc").to_record()
    assert [panel.name for panel in panels(record)] == ["scatter", "bland_altman"]
    np.testing.assert_array_equal(record.arrays["paired_values"].T.ravel(), X[:, 0])
    result = retest.score(X, ITEMS, sessions=SESSIONS, agreement=True)
    assert result.maps["bias_high"][2] == figures(result, "2").high["bias"]


def test_categories_get_an_agreement_table():
    words, items = ["a", "b", "a", "a", "b", "b", "a", "b"], ITEMS[:8]
    two = retest.score(words, items, sessions=SESSIONS[:8], statistic="cohen_kappa")
    assert two.categories.to_numpy().tolist() == [["a", "a", 1], ["a", "b", 2], ["b", "b", 1]]
    assert [panel.name for panel in panels(two.to_record())] == ["categories"]
    assert two.agreement is None
    anyone = retest.score(words, items, statistic="fleiss_kappa")
    assert list(anyone.categories["count"]) == [2, 2, 2, 2]


def test_the_stroop_figures(data):
    columns = ["block", "trial", "unused", "condition", "correct", "time"]
    files = (data / "hedge_stroop" / "trials").glob("*.csv")
    trials = pd.concat(
        {tuple(f.stem.split("Stroop")): pd.read_csv(f, names=columns) for f in files},
        names=["person", "session", "row"],
    ).query("correct == 1 and time > 0.1")
    means = trials.pivot_table("time", ["person", "session"], "condition")
    labels = means.index.to_frame()
    for measure, expected in (
        (means[0], [0.675090, -0.030787, -0.140220, 0.078645]),
        (means[2] - means[0], [0.470834, -0.020408, -0.085695, 0.044878]),
    ):
        result = retest.score(
            measure.to_numpy(), labels.person, sessions=labels.session, statistic="icc"
        )
        limits = figures(result).value[["bias", "lower_limit", "upper_limit"]]
        assert [result.value, *limits] == pytest.approx(expected, abs=1e-6)


def skewed_high(pairs):
    """The upper end of a lognormal model's SEM, by deleting each item in turn."""
    n, (low, middle, high) = len(pairs), np.quantile(pairs, [0, 0.5, 1])
    origin = (low * high - middle**2) / (low + high - 2 * middle)
    logs = np.log(pairs - (max(origin, 0) if low > 0 else origin))

    def log_variance(logs):
        within = np.mean((logs[:, 0] - logs[:, 1]) ** 2) / 2
        return 2 * logs.mean() + 2 * logs.var() * n / (n - 1) + np.log(1 - np.exp(-within))

    left = [log_variance(np.delete(logs, item, axis=0)) for item in range(n)]
    error = np.std(left) * np.sqrt(n - 1)
    return np.exp((log_variance(logs) + stats.t.ppf(0.975, n - 1) * error) / 2)


@pytest.mark.parametrize("offset", [0, 100, -1])
def test_proportional_errors_lift_the_upper_end_to_a_lognormal_models_within_a_bound(
    offset, monkeypatch
):
    rng = np.random.default_rng(0)
    values = offset + np.exp(rng.normal(size=(15, 40))[ITEMS] + 0.2 * rng.normal(size=(30, 40)))
    values[:, -1] = offset + (values[:, -1] - offset) ** 6

    def highs():
        return retest.score(values, ITEMS, statistic="icc", agreement=True).maps.columns["sem_high"]

    found = highs()
    monkeypatch.setattr(agreement, "_SKEW_UNITS", 0)
    plain = highs()
    model = np.array([skewed_high(column.reshape(-1, 2)) for column in values.T])
    lifted, bound = found > plain, (1 + 40 / 15) * plain
    assert found[lifted] == pytest.approx(np.minimum(model, bound)[lifted], rel=1e-5)
    assert (lifted & (model < bound)).sum() >= 10
    assert found[-1] == pytest.approx(bound[-1])


@pytest.mark.parametrize("unit", [1, 0.1])
def test_changes_that_are_equal_but_for_rounding_give_the_limits_no_interval(unit):
    values = (unit * (ITEMS + 1) + unit * SESSIONS)[:, None]
    found = figures(retest.score(values, ITEMS, sessions=SESSIONS, statistic="icc"))
    assert found.loc["upper_limit", "value"] == pytest.approx(unit)
    assert found.loc[["bias", "upper_limit"], ["low", "high"]].isna().all(axis=None)
