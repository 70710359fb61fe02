"""Correcting for a test of every feature."""

import numpy as np


def fdr_adjusted(pvalues: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values. NaN is a test that was not made."""
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    scaled = pvalues[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted
