"""The published comparison of two pipelines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from retest.interfaces import (
    BRIDGEFORD,
    Dataset,
    InputError,
    NotApplicableError,
    Outcome,
    Question,
    Statistic,
    Tester,
    dense,
    progress,
    resampling_pvalue,
    share_at_least,
    split_by,
)

MOST_RESAMPLES = 5000  # the null holds their square


@dataclass(frozen=True)
class ConvexCombination(Tester):
    """The published comparison (Algorithm 2). It does not hold its level; use it to reproduce.

    Each of r draws replaces every row by a random convex combination of two rows, once for each
    pipeline. The null holds the r(r − 1) differences between the pipelines' values in different
    draws. `variant="mgc"` mixes each pipeline with itself, as the authors' package does, and
    gives p = (r·share + 1)/(r + 1). `variant="paper"` mixes one pipeline with the other.
    """

    name: ClassVar[str] = "convex_combination"
    reference: ClassVar[str] = BRIDGEFORD
    default_resamples: ClassVar[int] = 500

    variant: Literal["mgc", "paper"] = "mgc"

    def __post_init__(self) -> None:
        self.require(self.variant in ("mgc", "paper"), "variant", "to be 'mgc' or 'paper'")

    def __call__(
        self, statistic: Statistic, datasets: Sequence[Dataset], question: Question
    ) -> Outcome:
        draws = question.n_resamples
        if not 2 <= draws <= MOST_RESAMPLES:
            raise InputError(f"'{self.name}' needs n_resamples from 2 to {MOST_RESAMPLES:,}.")
        X, Z = (dense(dataset.features, self.name) for dataset in datasets)
        if self.variant == "paper" and X.shape != Z.shape:
            raise NotApplicableError(
                f"The paper's variant of '{self.name}' mixes the pipelines, so they need the same "
                f"number of features, not {X.shape[1]:,} and {Z.shape[1]:,}. Use the variant 'mgc'."
            )
        strata = datasets[0].measurements.strata
        codes = np.zeros(len(X), int) if strata is None else np.unique_inverse(strata)[1]
        groups = split_by(codes)
        sources = [(X, X), (Z, Z)] if self.variant == "mgc" else [(X, Z), (X, Z)]
        values = np.empty((2, draws))
        for draw in progress(range(draws), "Convex combinations"):
            for side, (dataset, (one, other)) in enumerate(zip(datasets, sources, strict=True)):
                mixed = self._mix(one, other, groups, question.rng)
                values[side, draw] = dataset.with_features(mixed).estimate(statistic).value
        gaps = values[0, :, None] - values[1]
        later = np.triu_indices(draws, 1)
        mirrored = gaps.T if self.variant == "mgc" else gaps
        null = np.concatenate([gaps[later], -mirrored[later]])
        observed = datasets[0].estimate(statistic).value - datasets[1].estimate(statistic).value
        side_of = {"greater": np.positive, "less": np.negative, "two-sided": np.abs}
        turn = side_of[question.alternative]
        share = share_at_least(turn(observed), turn(null), statistic)
        pvalue = resampling_pvalue(share, draws if self.variant == "mgc" else len(null))
        caveat = (
            "The convex-combination test does not hold its level and gives no interval. "
            "For a conclusion, use the tester 'paired_jackknife'."
        )
        return Outcome(observed, pvalue, null_distribution=null, notes=(caveat,))

    def _mix(
        self, X: np.ndarray, Z: np.ndarray, groups: list[np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        first, second = np.empty((2, len(X)), int)
        for rows in groups:
            size = len(rows)
            if self.variant == "mgc":  # two distinct rows, drawn afresh for each
                one = rng.integers(size, size=size)
                other = (one + rng.integers(1, max(size, 2), size)) % size
            else:
                one, other = rng.permutation(size), rng.permutation(size)
            first[rows], second[rows] = rows[one], rows[other]
        return Z[second] + rng.random((len(X), 1)) * (X[first] - Z[second])
