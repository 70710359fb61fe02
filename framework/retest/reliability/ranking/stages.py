"""The effect of each stage, when pipelines are combinations of stage options."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from retest.inference.jackknife import combination, hull
from retest.reliability.checks.forms import Entrant, forms_among

_COLUMNS = [
    "stage",
    "best",
    "leader",
    "runner_up",
    "difference",
    "low",
    "high",
    "pvalue",
    "n_pairs",
]


def stage_effects(
    entrants: Mapping[str, Entrant], stages: pd.DataFrame, confidence_level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table of each stage's leading option against its runner-up, and one of every option.

    `stages` is pipelines × stages. A cell fixes all other stages, and only cells with every option
    are used. An option's value is the mean over them. The leader is `best` if it beats each other
    option, with Bonferroni's correction for all pairs of options and all stages.
    """
    stages = stages.loc[[np.isfinite(entrants[name].jackknife().value) for name in stages.index]]
    grids = {stage: _cells(stages, stage) for stage in stages.columns[stages.nunique() > 1]}
    grids = {stage: grid for stage, grid in grids.items() if len(grid)}
    effects, options = [], []
    for stage, grid in grids.items():
        means = {option: _mean(entrants, list(grid[option])) for option in grid}
        order = sorted(means, key=lambda option: -round(means[option].jackknife().value, 12))
        leader, *others = (means[option] for option in order)
        n_claims = len(grids) * len(order) * (len(order) - 1) / 2
        gaps = [
            [leader.jackknife(form) - other.jackknife(form) for other in others]
            for form in forms_among(means.values())
        ]
        pvalue = n_claims * 2 * np.max([gap.pvalue("greater") for each in gaps for gap in each])
        level = 1 - (1 - confidence_level) / n_claims
        low, high = hull(*(each[0].interval(level) for each in gaps))
        if any(
            np.isnan(entrants[name].interval.low)
            for names in grid.to_numpy().flat
            for name in names
        ):
            pvalue = low = high = np.nan
        best = order[0] if pvalue < 1 - confidence_level else None
        row = [stage, best, *order[:2], gaps[0][0].value, low, high, np.minimum(pvalue, 1)]
        effects.append([*row, len(grid)])
        options += [(stage, option, means[option].jackknife().value) for option in order]
    return (
        pd.DataFrame(effects, columns=_COLUMNS),
        pd.DataFrame(options, columns=["stage", "option", "value"]),
    )


def _cells(stages: pd.DataFrame, stage: str) -> pd.DataFrame:
    """Cells × options: the names of the pipelines in each."""
    rest = [stages[other] for other in stages.columns if other != stage] or [np.zeros(len(stages))]
    return stages.index.to_series().groupby([*rest, stages[stage]]).agg(tuple).unstack().dropna()


def _mean(entrants: Mapping[str, Entrant], cells: list[tuple[str, ...]]) -> Entrant:
    members = [entrants[name] for names in cells for name in names]
    weights = np.array([1 / len(names) for names in cells for _ in names]) / len(cells)
    forms = {
        form: combination([member.jackknife(form) for member in members], weights)
        for form in forms_among(entrants.values())
    }
    return Entrant(forms, {})
