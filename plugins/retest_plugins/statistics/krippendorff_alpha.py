"""Krippendorff's alpha."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from retest_plugins.statistics._agreement import Agreement, Scale

_SCALES: dict[str, Scale] = {"nominal": "nominal", "ordinal": "ordinal", "interval": "quadratic"}


@dataclass(frozen=True)
class KrippendorffAlpha(Agreement):
    """Krippendorff's alpha: agreement beyond chance, for any number of raters and with gaps.

    1 − the mean disagreement within items / that between any two ratings, over the ratings that
    have a partner. By `level`, a disagreement is 1 ("nominal"), the squared difference of the
    mid-ranks ("ordinal"), or that of the values ("interval").
    """

    name = "krippendorff_alpha"
    reference = (
        "Hayes and Krippendorff (2007), Answering the call for a standard reliability measure for "
        "coding data, Communication Methods and Measures 1:77"
    )

    level: Literal["nominal", "ordinal", "interval"] = "nominal"

    def __post_init__(self) -> None:
        self.require(self.level in _SCALES, "level", "'nominal', 'ordinal' or 'interval'")

    @property
    def title(self) -> str:
        return f"Krippendorff's alpha ({self.level})"

    @property
    def definition(self) -> str:
        return f"1 − the {self.level} disagreement within items / that between any two ratings"

    @property
    def scale(self) -> Scale:
        return _SCALES[self.level]

    def n_others(self, n_ratings: np.ndarray) -> np.ndarray:
        return n_ratings - 1
