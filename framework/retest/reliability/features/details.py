"""A statistic's own report, put together over strata."""

from dataclasses import replace

import numpy as np
import pandas as pd

from retest.inference.discoveries import fdr_adjusted
from retest.interfaces import Details, Estimate, FeatureSpace


def details_of(estimate: Estimate, level: float, space: FeatureSpace) -> Details:
    """With strata: the tables and notes of each, and maps that are pooled as the value is."""
    names = space.listed_names if estimate.statistic.per_feature else space.names
    each = {part.name: part.prepared.details(level, names) for part in estimate.parts}
    details = next(iter(each.values()))
    if len(each) > 1:
        tables = {
            table: pd.concat(own.tables[table].assign(stratum=name) for name, own in each.items())
            for table in details.tables
        }
        notes = [f"Stratum '{name}': {note}" for name, own in each.items() for note in own.notes]
        maps = {
            name: _pooled(name, np.array([own.maps[name] for own in each.values()]), estimate)
            for name in details.maps
        }
        details = Details(tables=tables, notes=tuple(notes), maps=maps)
    return replace(details, maps=_with_fdr(dict(details.maps)))


def _pooled(name: str, maps: np.ndarray, estimate: Estimate) -> np.ndarray:
    """A weighted mean; for p-values Fisher's method, or Bonferroni's if strata share any unit."""
    from scipy.special import chdtrc

    if "_pvalue" not in name:
        return estimate.shares @ maps
    n_units = sum(part.prepared.design.units.max() + 1 for part in estimate.parts)
    if n_units > estimate.design.units.max() + 1:
        return np.minimum(len(maps) * maps.min(axis=0), 1)
    with np.errstate(divide="ignore"):
        return chdtrc(2 * len(maps), -2 * np.log(maps).sum(axis=0))


def _with_fdr(maps: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    found, name = {}, next(iter(maps), "")
    corrected = f"{name}_pvalue_robust" if f"{name}_pvalue_robust" in maps else f"{name}_pvalue"
    for key, values in maps.items():
        found[key] = values
        if key == corrected:
            found[f"{name}_pvalue_fdr"] = fdr_adjusted(values)
    return found
