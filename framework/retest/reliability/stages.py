"""The effect of each stage, when pipelines are combinations of stage options."""

import numpy as np
import pandas as pd


def stage_effects(
    values: pd.DataFrame, stages: pd.DataFrame, weights: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table of each stage's best option against its runner-up, and one of every option.

    `values` is pipelines × studies and `stages` is pipelines × stages. A cell fixes the study and
    all other stages; only cells with every option of the stage are used. Options are ordered by
    their weighted mean. The test is Wilcoxon's signed-rank over cells: two-sided, zeros dropped,
    Bonferroni-corrected for the number of stages.
    """
    from scipy.stats import wilcoxon

    effects, options = [], []
    for stage in stages.columns[stages.nunique() > 1]:
        rest = [stages[other] for other in stages.columns if other != stage] or [
            np.zeros(len(stages))
        ]
        cells = values.groupby([*rest, stages[stage]]).mean().rename_axis(columns=None).stack()
        cells = cells.unstack(-2).replace([-np.inf, np.inf], np.nan).dropna()
        if cells.empty:
            continue
        cell_weights = weights.loc[cells.index.get_level_values(-1)].to_numpy()
        means = pd.Series(np.average(cells, axis=0, weights=cell_weights), cells.columns)
        means = means.sort_values(ascending=False, kind="stable")
        best, runner_up = means.index[:2]
        gaps = (cells[best] - cells[runner_up]).round(12).to_numpy()
        effects.append(
            {
                "stage": stage,
                "best": best,
                "runner_up": runner_up,
                "difference": gaps.mean(),
                "pvalue": wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0,
                "n_pairs": len(gaps),
            }
        )
        options += [{"stage": stage, "option": name, "value": mean} for name, mean in means.items()]
    table = pd.DataFrame(
        effects, columns=["stage", "best", "runner_up", "difference", "pvalue", "n_pairs"]
    )
    table["pvalue"] = np.minimum(1, table["pvalue"] * len(table))
    return table, pd.DataFrame(options, columns=["stage", "option", "value"])
