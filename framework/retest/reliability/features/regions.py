"""The reliability of each region, network or other group of features."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from retest.interfaces import Dataset, InputError, Statistic, listing, progress
from retest.registry import component
from retest.reliability.checks.forms import entrant, fair_to_sessions


def region_table(
    data: Dataset, regions: Mapping[str, np.ndarray], chosen: Statistic, level: float
) -> tuple[pd.DataFrame, list[str]]:
    """A row per region, and notes. Each value is that of the region's features alone."""
    usual = () if data.measurements.levels else ("icc", "discriminability")
    statistics = {
        name: fair_to_sessions(component("statistic", name), [data.within_sessions])
        for name in usual
    } | {chosen.name: chosen}
    plain = replace(data, distance=component("distance", "euclidean"))
    rows = []
    failures: dict[str, tuple[InputError, list[str]]] = {}
    for region in progress(regions, "Regions"):
        X = data.features[:, regions[region]]
        jobs = {
            name: (statistic, (plain if statistic.needs == "features" else data).with_features(X))
            for name, statistic in statistics.items()
        }
        if usual:
            mean = plain.with_features(np.reshape(X.mean(axis=1), (-1, 1)))
            jobs["icc_of_mean"] = statistics["icc"], mean
        row = {"region": region, "n_features": X.shape[1]}
        for name, (statistic, own) in jobs.items():
            try:
                found = entrant(own, statistic, level)
                figures = found.jackknife().value, *found.interval
            except InputError as error:  # such as a correlation of one feature
                figures = np.nan, np.nan, np.nan
                failures.setdefault(name, (error, []))[1].append(region)
            row |= zip((name, f"{name}_low", f"{name}_high"), figures, strict=True)
        rows.append(row)
    notes = [
        f"There is no {name} for {listing(failed)}. {error}"
        for name, (error, failed) in failures.items()
    ]
    if data.refit:
        notes.append("Regions were scored under the transform as fitted to all items.")
    return pd.DataFrame(rows), notes
