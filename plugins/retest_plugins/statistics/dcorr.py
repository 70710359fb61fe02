"""Distance correlation with the item labels."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import SZEKELY_RIZZO, Design, Prepared, PreparedStatistic, RowMatrix
from retest_plugins.statistics._dependence import label_dependence


@dataclass(frozen=True)
class DCorr(PreparedStatistic):
    """Distance correlation between the measurements and their item labels.

    With A the centred distances and B the centred 0/1 distances of the labels,
    Q = ⟨A, B⟩/√(⟨A, A⟩⟨B, B⟩), or 0 if the denominator is 0. The unbiased form is Q under
    U-centring; the `biased` form is √Q under double centring.
    """

    name = "dcorr"
    bounds = (-np.inf, 1.0)
    reference = SZEKELY_RIZZO
    undefined_when = "the unbiased form needs at least 4 measurements"

    biased: bool = False

    @property
    def title(self) -> str:
        return f"DCorr ({'biased' if self.biased else 'unbiased'})"

    @property
    def definition(self) -> str:
        form = "double-centred, with" if self.biased else "U-centred, without"
        return f"the distance correlation with the item labels, {form} the square root"

    def chance(self, design: Design) -> float:
        return np.nan if self.biased else 0.0

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        return label_dependence(self, data, design, self.biased)
