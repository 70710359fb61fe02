"""The default comparison of two pipelines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces import Dataset, Outcome, Question, Statistic, Tester


@dataclass(frozen=True)
class PairedJackknife(Tester):
    """Compares two pipelines by leaving each item out of both.

    With Δ(k) the difference without item k, SE² = (K − 1)/K · Σ(Δ(k) − their mean)², and Δ/SE is
    referred to Student's t with K − 1 degrees of freedom. With two items, measurements are left
    out within each item instead. The interval is always two-sided.
    """

    name: ClassVar[str] = "paired_jackknife"

    def __call__(
        self, statistic: Statistic, datasets: Sequence[Dataset], question: Question
    ) -> Outcome:
        a, b = (dataset.estimate(statistic).jackknife for dataset in datasets)
        difference = a - b
        return Outcome(
            difference.value,
            difference.pvalue(question.alternative),
            difference.interval(question.confidence_level),
            notes=difference.caveats,
        )
