import numpy as np
import pytest

import retest
from retest.reliability.inputs import as_dataset
from retest.reliability.simulating import draw_twice
from retest_studies import mixing
from retest_studies.settings import SETTINGS


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting.title)
def test_stacked_scores_equal_the_plugins(setting):
    rng = np.random.default_rng(0)
    signal, _, errors = draw_twice(retest.component("simulation", setting.simulation), rng)
    sample = signal + 0.3 * errors
    stack = np.concatenate([sample[None], mixing.mixed(sample, 6, rng)])
    names = [*mixing.STATISTICS[:-1], setting.kernel]
    expected = [
        [as_dataset(each).estimate(retest.component("statistic", name)).value for name in names]
        for each in stack
    ]
    assert mixing.scores(stack) == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize("column", [0, 2])
def test_the_pvalue_is_that_of_the_tester(column):
    rng = np.random.default_rng(3)
    samples = rng.normal(size=(8, 1, 2)) + rng.normal(size=(2, 8, 4, 2))
    theirs = retest.compare(
        *samples.reshape(2, 32, 2),
        np.repeat(range(8), 4),
        statistic=mixing.STATISTICS[column],
        tester="convex_combination",
        alternative="greater",
        n_resamples=600,
        rng=0,
    )
    observed = np.subtract(*mixing.scores(samples))
    nulls = [mixing.scores(mixing.mixed(sample, 600, rng)) for sample in samples]
    assert 0.05 < theirs.pvalue < 0.95
    assert mixing.pvalues(observed, *nulls)[column] == pytest.approx(theirs.pvalue, abs=0.05)
    assert np.hypot(*(null[:, column].std() for null in nulls)) == pytest.approx(
        theirs.null_distribution.std(), rel=0.1
    )
