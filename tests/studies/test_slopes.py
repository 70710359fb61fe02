import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from retest import NotApplicableError
from retest_studies.slopes import fisher, slope_test


@pytest.mark.parametrize("covariance", ["hc0", "hc3"])
def test_matches_statsmodels(covariance):
    x, noise = np.random.default_rng(0).normal(size=(2, 9))
    y = x + noise * (1 + abs(x))
    scaled = [(v - v.min()) / np.ptp(v) for v in (x, y)]
    peer = sm.OLS(scaled[1], sm.add_constant(scaled[0])).fit(
        cov_type=covariance.upper(), use_t=covariance == "hc3"
    )
    ours = slope_test(1e3 * x + 7, y / 50, covariance)
    assert (ours.slope, ours.standard_error) == pytest.approx((peer.params[1], peer.bse[1]))
    assert ours.pvalue == pytest.approx(peer.pvalues[1] / 2)
    assert slope_test(-x, y, covariance).pvalue == pytest.approx(1 - ours.pvalue)


@pytest.mark.parametrize(
    ("points", "covariance", "low", "high"),
    [(6, "hc3", 0.02, 0.055), (15, "hc3", 0.035, 0.06), (6, "hc0", 0.15, 0.21)],
)
def test_level(points, covariance, low, high):
    draws = np.random.default_rng(1).normal(size=(3_000, 2, points))
    assert low < np.mean([slope_test(x, y, covariance).pvalue <= 0.05 for x, y in draws]) < high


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
    assert slope_test([0, 1, 2, 4], [0, 1, 2, 4]).pvalue == 0
    assert fisher([0.1, 0.3]) == pytest.approx(stats.chi2.sf(-2 * np.log(0.03), 4))
    assert fisher([0, 0.5]) == 0
