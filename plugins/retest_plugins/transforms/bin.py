"""Counts summed in genomic bins."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import (
    Measurements,
    NotApplicableError,
    Transform,
    by_rows,
    listing,
)

_LOCUS = re.compile(r"([^:]+(?=:)|chr[^:_-]+)[:_-](\d[\d,]*)(?:[:_-].*)?")


@dataclass(frozen=True)
class Bin(Transform):
    """Sums features by chromosome and ⌊position / width⌋; with width 0, by chromosome.

    Features are named by their locus, as chr1:12345 or chr1:12345-12400. The first position
    counts, from 0.
    """

    name: ClassVar[str] = "bin"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    width: int = 500_000

    def __post_init__(self) -> None:
        self.require(self.width >= 0, "width", "of 0 or more bases")

    def __call__(self, X: Any, about: Measurements) -> Any:
        from scipy.sparse import csr_array

        if about.feature_names is None:
            raise NotApplicableError(
                "The transform 'bin' needs features named by their locus, as chr1:12345, and "
                "must come before any other binning."
            )
        loci = [_LOCUS.fullmatch(str(name)) for name in about.feature_names]
        if unplaced := [n for n, locus in zip(about.feature_names, loci, strict=True) if not locus]:
            raise NotApplicableError(
                "The transform 'bin' needs features named by their locus, as chr1:12345. Rename "
                f"or exclude {listing(unplaced, 5)}."
            )
        bins: dict[tuple[str, int], int] = {}
        keys = (
            (m[1], int(m[2].replace(",", "")) // self.width if self.width else 0) for m in loci if m
        )
        codes = [bins.setdefault(key, len(bins)) for key in keys]
        members = csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
        return by_rows(lambda rows: rows @ members, X)
