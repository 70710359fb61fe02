"""Testing whether measurements are more reliable than chance."""

from typing import Any

import numpy as np

from retest.errors import NotApplicableError
from retest.interfaces import Question, Statistic, Tester
from retest.registry import resolve
from retest.reliability.checks.forms import fair_to_sessions
from retest.reliability.checks.scales import check_scales
from retest.reliability.checks.sessions import one_session
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    dataset,
    require_resamples,
    seeded,
)
from retest.results.permutation import PermutationTestResult


def permutation_test(
    X: Any,
    items: Any = None,
    *,
    n_resamples: int = 999,
    rng: Seed = None,
    statistic: str | Statistic = "discriminability",
    distance: DistanceLike = "euclidean",
    transform: TransformLike = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    runs: Any = None,
    covariates: Any = None,
    tester: str | Tester = "permutation",
    **options: Any,
) -> PermutationTestResult:
    """Test that the measurements carry no information about their item.

    Parameters
    ----------
    X, items, ...
        As for `score`. Labels are permuted within each stratum and session.

    Returns
    -------
    PermutationTestResult
        With `statistic`, `pvalue` and `null_distribution`.

    Examples
    --------
    >>> permutation_test([3, 3, 3, 3, 3, 3], list("AABBCC"), rng=0).pvalue
    1.0
    """
    method, test = resolve("statistic", statistic), as_tester(tester, n_datasets=1)
    require_resamples(n_resamples)
    generator, seed = seeded(rng)
    data = dataset(
        X,
        items,
        distance=distance,
        transform=transform,
        sessions=sessions,
        strata=strata,
        clusters=clusters,
        runs=runs,
        covariates=covariates,
        statistic=method,
        options=options,
    )
    method = fair_to_sessions(method, [data.within_sessions])
    scales = check_scales(data, method) if transform is None else ""
    warning = " ".join(filter(None, [one_session(data), scales]))
    outcome = test(method, [data], Question(generator, n_resamples))
    estimate = data.estimate(method)
    return PermutationTestResult(
        outcome.statistic,
        outcome.pvalue,
        np.empty(0) if outcome.null_distribution is None else outcome.null_distribution,
        seed,
        estimate.statistic,
        estimate.reason,
        (*data.measurements.notes, *estimate.notes, *outcome.notes),
        warning,
        data.covariates,
    )


def as_tester(given: str | Tester, n_datasets: int) -> Tester:
    tester: Tester = resolve("tester", given)
    if tester.n_datasets != n_datasets:
        raise NotApplicableError(
            f"The tester '{tester.name}' compares two pipelines. Use it to rank or compare them, "
            "and 'permutation' to test one."
            if n_datasets == 1
            else f"The tester '{tester.name}' tests one pipeline against chance. To compare "
            "pipelines, use 'paired_jackknife'."
        )
    return tester
