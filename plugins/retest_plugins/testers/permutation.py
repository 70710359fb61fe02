"""The goodness-of-fit test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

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

    p = (1 + permuted values ≥ the observed)/(1 + permutations). Labels move within a stratum
    and a session. With clusters, p is at least that of their jackknife against the null's mean.
    """

    name: ClassVar[str] = "permutation"
    reference: ClassVar[str] = BRIDGEFORD
    n_datasets: ClassVar[Literal[1, 2]] = 1

    def __call__(
        self, statistic: Statistic, datasets: Sequence[Dataset], question: Question
    ) -> Outcome:
        estimate = datasets[0].estimate(statistic)
        null = estimate.null(question.n_resamples, question.rng)
        share = share_at_least(estimate.tested, null, statistic)
        pvalue = resampling_pvalue(share, len(null))
        if estimate.design.clusters is not None:
            # Relatives may share their noise too, which permutations break up.
            gain = replace(estimate.jackknife, value=estimate.tested - null.mean())
            pvalue = float(np.maximum(pvalue, gain.pvalue("greater")))
        blocks = {"stratum": len(estimate.parts) > 1, "session": estimate.within_sessions}
        method = f"{len(null):,} random permutations of the item labels"
        if within := [name for name, holds in blocks.items() if holds]:
            method += f" within each {' and '.join(within)}"
        return Outcome(estimate.tested, pvalue, null_distribution=null, method=method)
