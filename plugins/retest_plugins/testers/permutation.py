"""The goodness-of-fit test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from retest.interfaces import (
    BRIDGEFORD,
    Dataset,
    Outcome,
    Question,
    Statistic,
    Tester,
    resampling_pvalue,
    share_at_least,
)


@dataclass(frozen=True)
class Permutation(Tester):
    """Tests whether measurements carry any information about their item.

    p = (1 + permuted values ≥ the observed)/(1 + permutations). Labels move within a stratum,
    and within a session if the statistic or the transform uses sessions.
    """

    name: ClassVar[str] = "permutation"
    reference: ClassVar[str] = BRIDGEFORD
    n_datasets: ClassVar[Literal[1, 2]] = 1

    def __call__(
        self, statistic: Statistic, datasets: Sequence[Dataset], question: Question
    ) -> Outcome:
        estimate = datasets[0].estimate(statistic)
        null = estimate.null(question.n_resamples, question.rng)
        share = share_at_least(estimate.value, null, statistic)
        return Outcome(estimate.value, resampling_pvalue(share, len(null)), null_distribution=null)
