"""The result of `permutation_test`, and its words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from retest.interfaces import Statistic
from retest.results.adjusted import adjusted_title
from retest.results.phrases import number_text, p_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references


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
    covariates: tuple[str, ...] = ()

    def to_record(self) -> Record:
        n_resamples = len(self.null_distribution)
        figures = {"value": self.statistic, "pvalue": self.pvalue, "n_resamples": n_resamples}
        title = adjusted_title(self.method.title, self.covariates)
        return Record(
            "score",
            f"{self.method.title} is undefined: {self.reason}."
            if self.reason
            else f"{title} is {number_text(self.statistic)}; "
            f"{p_text(self.pvalue)} from {n_resamples:,} permutations. {self.warning}".strip(),
            {**figures, "title": self.method.title, "definition": self.method.definition},
            {"test": pd.DataFrame([{"statistic": self.method.label, **figures}])},
            {"null": self.null_distribution},
            notes=self.notes,
            references=references(self.method),
        )
