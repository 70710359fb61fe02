"""Phrases that several results share."""

import numpy as np

from retest.interfaces import Statistic


def number_text(value: float) -> str:
    return f"{value:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.6g}"


def p_text(pvalue: float) -> str:
    if np.isnan(pvalue):
        return "no p-value"
    return "p < 1e-16" if pvalue < 1e-16 else f"p = {pvalue:.3g}"


def interval_text(interval: tuple[float, float], confidence_level: float) -> str:
    if np.isnan(interval).any():
        return "no interval"
    return f"{100 * confidence_level:g}% interval {' to '.join(map(number_text, interval))}"


def unit_notes(statistic: Statistic) -> list[str]:
    warning = f"'{statistic.label}' changes with the data's units: compare only like scales by it."
    return [warning] if statistic.has_units else []
