"""Testing whether measurements are more reliable than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError, NotApplicableError
from retest.interfaces import Dataset, Outcome, Question, Statistic, Tester
from retest.interfaces.component import references
from retest.record import Record
from retest.registry import resolve
from retest.reliability.forms import fair_to_sessions
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    dataset,
    require_resamples,
    seeded,
)
from retest.reliability.scales import check_scales
from retest.reliability.wording import number_text, p_text
from retest.results import Result


@dataclass(frozen=True, eq=False)
class PermutationTestResult(Result):
    statistic: float
    pvalue: float
    null_distribution: np.ndarray
    seed: int | None
    """The seed that was given or drawn; None if a Generator was given."""
    method: Statistic
    reason: str
    """Why the statistic is undefined, if it is."""
    notes: tuple[str, ...]
    warning: str = ""

    def to_record(self) -> Record:
        n_resamples = len(self.null_distribution)
        figures = {"value": self.statistic, "pvalue": self.pvalue, "n_resamples": n_resamples}
        return Record(
            "score",
            f"{self.method.title} is undefined: {self.reason}."
            if self.reason
            else f"{self.method.title} is {number_text(self.statistic)}; "
            f"{p_text(self.pvalue)} from {n_resamples:,} permutations. {self.warning}".strip(),
            {**figures, "title": self.method.title, "definition": self.method.definition},
            {"test": pd.DataFrame([{"statistic": self.method.label, **figures}])},
            {"null": self.null_distribution},
            notes=self.notes,
            references=references(self.method),
        )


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
    tester: str | Tester = "permutation",
) -> PermutationTestResult:
    """Test that the measurements carry no information about their item.

    Labels are permuted within each stratum and session. The other arguments are those of `score`.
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
    )
    method = fair_to_sessions(method, [data.within_sessions])
    warning = check_scales(data, method) if transform is None else ""
    outcome = run_test(test, method, data, Question(generator, n_resamples))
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


def run_test(tester: Tester, statistic: Statistic, data: Dataset, question: Question) -> Outcome:
    """A goodness-of-fit test, refused before any work if it cannot fit in memory."""
    if len(data.design) > statistic.test_limit:
        raise InputError(
            f"The test of '{statistic.name}' holds a number for every pair of measurements, so its "
            f"limit is {statistic.test_limit:,} measurements; there are {len(data.design):,}. The "
            "value and its interval would fit: score with n_resamples=0. Or test a random sample "
            f"of whole items with up to {statistic.test_limit:,} measurements."
        )
    return tester(statistic, [data], question)
