"""What a score says of single features: its sentences, and the numbers for its plots."""

import numpy as np
import pandas as pd

from retest.results.maps import FeatureMaps
from retest.results.phrases import estimate_text
from retest.results.pictures import picture
from retest.utils.text import count

_EXTREMES = 10
_MOST_POINTS = 3000
_BINS = np.linspace(-1, 1, 81)


def plot_arrays(maps: FeatureMaps) -> dict[str, np.ndarray]:
    """Of the first map. Their size does not grow with the number of features."""
    (name, values), *_ = maps.columns.items()
    defined = np.flatnonzero(~np.isnan(values))
    if not len(defined):
        return {}
    low, high = (maps.columns.get(f"{name}_{end}", values) for end in ("low", "high"))
    ends = _extremes(defined, low, high)
    arrays = {
        "spread_edges": _BINS,
        "spread_counts": np.histogram(np.clip(values[defined], -1, 1), _BINS)[0],
        "spread_quartiles": np.quantile(values[defined], [0.25, 0.5, 0.75], method="nearest"),
        "extreme_names": maps.space.names_of(ends).astype(str),
        "extreme_values": np.array([values[ends], low[ends], high[ends]]),
    }
    if {"variance_between", "variance_within"} <= maps.columns.keys():
        drawn = np.random.default_rng(0).permutation(defined)[:_MOST_POINTS]
        both = [maps.columns[f"variance_{kind}"][drawn] for kind in ("between", "within")]
        arrays["variances"] = np.array(both)
    return arrays | picture(maps.space, values)


def _extremes(defined: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """By their bounds, since a feature that few items have can reach any value by luck."""
    order = defined if len(defined) <= 2 * _EXTREMES else defined[~np.isnan(low[defined])]
    order = order[np.argsort(-low[order], kind="stable")]
    if len(order) <= 2 * _EXTREMES:
        return order
    rest = order[_EXTREMES:]
    return np.append(order[:_EXTREMES], rest[np.argsort(-high[rest], kind="stable")][-_EXTREMES:])


def n_discoveries(maps: FeatureMaps, level: float) -> tuple[int, int] | None:
    """How many features are above chance after the FDR correction, and how many were tested."""
    adjusted = maps.columns.get(f"{next(iter(maps))}_pvalue_fdr")
    if adjusted is None or (n_tested := int(np.sum(~np.isnan(adjusted)))) < 2:
        return None
    return int(np.sum(adjusted <= round(1 - level, 12))), n_tested


def kept_sentence(maps: FeatureMaps, keep: float) -> str:
    values, kept = next(iter(maps.columns.values())), maps.columns["kept"] > 0
    return (
        f"Kept {kept.sum():,} of {count(len(kept), 'feature')}, those whose interval starts at "
        f"{keep:g} or above; {np.sum((values >= keep) & ~kept):,} more reach it by estimate only."
    )


def selection_note(keep: float, level: float) -> str:
    return (
        f"Selection: a feature whose true value is just under {keep:g} is kept about "
        f"{(1 - level) / 2:.1%} of the time, or twice that if its noise has heavy tails, so among "
        "many a few pass by luck. One that was left out may only lack evidence. A reliable feature "
        "need not be valid or useful, and the kept ones look better here than they will in new "
        "items: measure their reliability on those."
    )


def error_sentence(agreement: pd.DataFrame, level: float, units: str) -> str:
    """Of one feature."""
    sem, change = (
        estimate_text(row.value, (row.low, row.high), level) for row in agreement[:2].itertuples()
    )
    return f"{units}, the SEM is {sem} and the repeatability coefficient {change}."


def agreement_note(sessions: tuple[str, str] | None, transform: str, adjusted: bool) -> str:
    units = f" They are in the units of '{transform}', so there is no CV." if transform else ""
    if adjusted:
        units += (
            " They and their plots are of all the measurements, with no covariate taken out, so "
            "there is no concordance. `retest variance` gives an adjusted SEM."
        )
    pair = (
        f"The bias is session '{sessions[1]}' less '{sessions[0]}', with limits of agreement 1.96 "
        "SD to either side."
        if sessions
        else "Bias, limits and concordance need sessions that items share, with their means intact."
    )
    return (
        "Agreement: the SEM is the SD within an item, any shift between sessions included, and the "
        f"repeatability coefficient is 1.96 √2 times that. {pair}{units}"
    )
