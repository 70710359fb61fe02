import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from retest import NotApplicableError
from retest_studies.slopes import fisher, slope_test


def test_matches_statsmodels():
    x, noise = np.random.default_rng(0).normal(size=(2, 9))
    y = x + noise * (1 + abs(x))
    scaled = [(v - v.min()) / np.ptp(v) for v in (x, y)]
    peer = sm.OLS(scaled[1], sm.add_constant(scaled[0])).fit(cov_type="HC0")
    ours = slope_test(1e3 * x + 7, y / 50)
    assert list(ours.values()) == pytest.approx([peer.params[1], peer.bse[1], peer.pvalues[1] / 2])
    assert slope_test(-x, y)["pvalue"] == pytest.approx(1 - ours["pvalue"])


def test_it_rejects_too_often_with_few_points():
    draws = np.random.default_rng(1).normal(size=(3_000, 2, 6))
    assert 0.15 < np.mean([slope_test(x, y)["pvalue"] <= 0.05 for x, y in draws]) < 0.21


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([1, 2, 3], "at least 4"),
        ([0.3, 0.1 + 0.2, 0.3, 0.3], "Every pipeline"),
        ([1, 1, 1, 0.9], "but one"),
        ([1, 2, 3, np.inf], "infinite"),
    ],
)
def test_undefined_slopes_say_why(x, cause):
    with pytest.raises(NotApplicableError, match=cause):
        slope_test(x, np.arange(len(x)) ** 2)


def test_a_perfect_line_and_fishers_combination():
    assert slope_test([0, 1, 2, 4], [0, 1, 2, 4])["pvalue"] == 0
    assert fisher([0.1, 0.3]) == pytest.approx(stats.chi2.sf(-2 * np.log(0.03), 4))
    assert fisher([0, 0.5]) == 0
