"""Two-sided rejections of three tests that compare two pipelines.

    python experiments/calibration/peer_tests.py [TRIALS]

The tests that resample take 40 draws.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from hyppo.discrim import DiscrimTwoSample

import retest

CASES = [(10, 10, 1, 1), (20, 2, 1, 1), (20, 2, 0.5, 0.8), (30, 2, 0.3, 0.5)]


def rejections(n_items: int, repeats: int, noise: float, other: float, trials: int) -> pd.Series:
    rng, items, pvalues = np.random.default_rng(3), np.repeat(np.arange(n_items), repeats), []
    np.random.seed(3)  # noqa: NPY002  (hyppo draws from the global generator)
    for _ in range(trials):
        signal = rng.normal(size=(n_items, 4))[items]
        X, Z = (signal + sd * rng.normal(size=signal.shape) for sd in (noise, other))
        published = {"tester": "convex_combination", "n_resamples": 40, "rng": rng}
        pvalues.append(
            {
                "paired_jackknife": retest.compare(X, Z, items).pvalue,
                "convex_combination": retest.compare(X, Z, items, **published).pvalue,
                "hyppo": DiscrimTwoSample().test(X, Z, items, reps=40, workers=1)[2],
            }
        )
    return (pd.DataFrame(pvalues) <= 0.05).mean()


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The number of replications is low")
    trials = int(sys.argv[1]) if sys.argv[1:] else 200
    print(pd.DataFrame({case: rejections(*case, trials) for case in CASES}).T.round(3))
