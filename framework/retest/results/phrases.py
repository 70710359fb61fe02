"""Phrases that several results share."""

from math import ceil, log10

import numpy as np

_MOST_DECIMALS = 9


def number_text(value: float, interval: tuple[float, float] = (np.nan, np.nan)) -> str:
    """With as many decimals as the interval supports; without one, three significant digits."""
    width = interval[1] - interval[0]
    if not (np.isfinite(value) and 0 < width < np.inf):
        return f"{value:.3g}" if not 0.9995 <= value < 1 else f"{value:.6g}"
    decimals = max(ceil(-log10(width / 5)), 2 if abs(value) < 10 else 0)
    # Nearly perfect must not read as perfect.
    while value < 1 <= round(value, decimals) and decimals < _MOST_DECIMALS:
        decimals += 1
    return f"{value:z.{decimals}f}" if decimals <= _MOST_DECIMALS else f"{value:.3g}"


def p_text(pvalue: float) -> str:
    if np.isnan(pvalue):
        return "no p-value"
    if pvalue < 1e-16:
        return "p < 1e-16"
    return f"p = {pvalue:.3g}" if 0.045 < pvalue < 0.055 else f"p = {pvalue:.2g}"


def interval_text(interval: tuple[float, float], confidence_level: float) -> str:
    if np.isnan(interval).any():
        return "no interval"
    low, high = (number_text(end, interval) for end in interval)
    return f"{100 * confidence_level:g}% interval {low} to {high}"


def estimate_text(value: float, interval: tuple[float, float], confidence_level: float) -> str:
    """'0.79 (95% interval 0.75 to 0.83)'."""
    return f"{number_text(value, interval)} ({interval_text(interval, confidence_level)})"
