"""Dependence between a matrix of distances and the item labels: DCorr and HSIC."""

from functools import partial
from typing import Any

import numpy as np

from retest.interfaces import Design, PairSums, RowMatrix, Statistic, Sums


def label_dependence(
    statistic: Statistic, matrix: RowMatrix, design: Design, biased: bool, normalised: bool = True
) -> PairSums:
    formula = partial(_dependence, biased=biased, normalised=normalised)
    prepared = PairSums(statistic, matrix, design, formula, centred=True)
    sums, totals, n = prepared.sums, prepared.row_sums[0], len(design)
    if biased or n < 4 or _spread(sums, biased) > 1e-6 * sums.squares:
        return prepared

    # U-centring cancels nearly everything, as with one far outlier. Do it before summing.
    def centre(rows: np.ndarray, block: np.ndarray) -> np.ndarray:
        block -= (totals[rows, None] + totals - sums.total / (n - 1)) / (n - 2)
        block[np.arange(len(rows)), rows] = 0
        return block * (np.abs(block) > 1e-14 * totals.max() / n)

    return PairSums(statistic, matrix.derive(centre), design, formula, centred=True)


def _product(n: Any, biased: bool, entries: Any, row_sums: Any, totals: Any) -> Any:
    """⟨A, B⟩ of two centred matrices, from the products of their entries, row sums and totals."""
    rows, cells = (n, n * n) if biased else (n - 2, (n - 1) * (n - 2))
    return entries - 2 * row_sums / rows + totals / cells


def _spread(sums: Sums, biased: bool) -> Any:
    return _product(sums.n, biased, sums.squares, sums.row_squares, sums.total**2)


def _dependence(sums: Sums, biased: bool, normalised: bool) -> Any:
    """DCorr with the 0/1 distance of the labels, or else dCov²."""
    n, total = sums.n, sums.total
    labels = n * n - sums.sizes2
    cross = _product(n, biased, total - sums.within, n * total - sums.row_sizes, total * labels)
    if normalised:
        own = _spread(sums, biased)
        other = _product(n, biased, labels, n**3 - 2 * n * sums.sizes2 + sums.sizes3, labels**2)
        varies = (own > 1e-13 * sums.squares) & (other > 1e-13 * labels)
        value = np.where(varies, cross / np.sqrt(own * other), 0)
    else:
        value = cross / (n * n if biased else n * (n - 3))
    if biased:
        return np.sqrt(np.maximum(value, 0)) if normalised else value
    return np.where(n >= 4, value, np.nan)
