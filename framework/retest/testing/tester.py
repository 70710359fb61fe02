"""The conformance check for testers."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.inference.jackknife import Alternative
from retest.interfaces import Dataset, Design, Outcome, Question, Statistic, Tester
from retest.reliability import dataset
from retest.testing._measurements import agree, example, require


@dataclass(frozen=True)
class _Plain(Statistic):
    """The share of between-item distances above the mean within-item distance."""

    name: ClassVar[str] = "plain"

    def __call__(self, data: np.ndarray, design: Design) -> float:
        same = design.items[:, None] == design.items
        return float(np.mean(data[~same] > data[same].sum() / design.n_pairs))


def check_tester(tester: Tester) -> None:
    """Raise AssertionError unless the tester works with a plain statistic, obeys its seed and the
    alternative, leaves its input alone, finds a clear effect, and finds none in constant data."""
    statistic = _Plain()
    clean, noisy = (dataset(example((3,) * 12, noise)) for noise in (0.05, 3))
    constant = clean.with_features(np.ones_like(clean.features))

    def run(*pair: Dataset, seed: int = 0, alternative: Alternative = "greater") -> Outcome:
        datasets = [data.with_features(data.features.copy()) for data in pair[: tester.n_datasets]]
        outcome = tester(
            statistic, datasets, Question(np.random.default_rng(seed), 99, alternative)
        )
        intact = all(
            np.array_equal(a.features, b.features) for a, b in zip(datasets, pair, strict=False)
        )
        require(intact, tester, "changes its input")
        require(0 <= outcome.pvalue <= 1, tester, f"gives the p-value {outcome.pvalue}")
        return outcome

    def drawn(outcome: Outcome) -> np.ndarray:
        null = outcome.null_distribution
        return np.append([] if null is None else null, outcome.pvalue)

    found, values = run(clean, noisy), [data.estimate(statistic).value for data in (clean, noisy)]
    expected = values[0] - (tester.n_datasets - 1) * values[1]
    require(agree(found.statistic, expected), tester, f"reports {found.statistic}, not {expected}")
    require(found.pvalue <= 0.05, tester, "misses a clear effect")
    rival = noisy.with_features(noisy.features[::-1])
    first, again, other = (drawn(run(noisy, rival, seed=seed)) for seed in (0, 0, 1))
    require(np.array_equal(first, again), tester, "ignores its seed: one seed gives two results")
    # A null of another size may be complete, and then needs no seed.
    if found.null_distribution is not None and len(found.null_distribution) == 99:
        fault = "ignores its seed: two seeds give one result"
        require(not np.array_equal(first, other), tester, fault)
    require(run(constant, constant).pvalue >= 0.5, tester, "finds an effect in constant data")
    if tester.n_datasets == 2:
        wrong_way, mirrored = run(noisy, clean), run(noisy, clean, alternative="less")
        require(wrong_way.pvalue > 0.5 >= 10 * mirrored.pvalue, tester, "ignores the alternative")
