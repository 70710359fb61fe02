"""The table of a ranking: each pipeline's value, and which cannot be told from the best."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.inference.contest import Contest
from retest.inference.jackknife import Interval, hull
from retest.reliability.checks.forms import Entrant, forms_among

PairedTest = Callable[[str, str], float]
"""The two-sided p-value of two pipelines' difference, in the usual form."""


def standings(
    entrants: Mapping[str, Entrant], confidence_level: float, test: PairedTest | None = None
) -> pd.DataFrame:
    """Pipelines from best to worst. One is left out of the tied set only if worse in every form."""
    values = pd.Series({name: entrant.jackknife().value for name, entrant in entrants.items()})
    if values.isna().all():
        raise InputError("The statistic is undefined for every pipeline, so there is no ranking.")
    rounded = values.map(lambda value: float(f"{value:.12g}"))
    rounded = rounded.sort_values(ascending=False, kind="stable")
    best = entrants[rounded.index[0]]
    table = pd.DataFrame([entrants[name].interval for name in rounded.index], rounded.index)
    table.insert(0, "value", values)
    table["pvalue"], table["adjusted"] = 0.0, table["value"]
    gaps: dict[str, list[Interval]] = {name: [] for name in table.index}
    for form in forms_among(entrants.values()):
        jackknives = {name: entrants[name].jackknife(form) for name in table.index}
        # With no interval of its own, a pipeline's data support no comparison either.
        names = [
            n for n, j in jackknives.items() if j.is_testable and not np.isnan(table.at[n, "low"])
        ]
        names.sort(key=lambda name: -float(f"{jackknives[name].value:.12g}"))
        pvalues, level = pd.Series(np.nan, table.index), np.nan
        if names:
            contest = Contest([jackknives[name] for name in names])
            pvalues[names] = _pvalues(contest, names, test if form == "usual" else None)
            level = contest.level_for_all_pairs(confidence_level)
            if form == "usual":
                _take_out_luck(table, names, contest, confidence_level)
        table["pvalue"] = np.maximum(table["pvalue"], pvalues)
        for name, jackknife in jackknives.items():
            tested = name in names and table.index[0] in names
            gap = jackknife - best.jackknife(form)
            gaps[name].append(gap.interval(level) if tested else Interval(np.nan, np.nan))
    table.loc[table.index[0], "pvalue"] = 1.0
    worse = table["pvalue"] < 1 - confidence_level
    table.insert(4, "tied_with_best", table["value"].notna() & ~worse)
    table["difference"] = [(entrants[name].jackknife() - best.jackknife()).value for name in gaps]
    table[["difference_low", "difference_high"]] = [hull(*each) for each in gaps.values()]
    if "held out" in forms_among(entrants.values()):
        table["held_out"] = [entrants[name].jackknife("held out").value for name in table.index]
    table["rank"] = rounded.rank(method="min", ascending=False).astype("Int64")
    return table.rename_axis("pipeline").reset_index()


def _pvalues(contest: Contest, names: list[str], test: PairedTest | None) -> list[float]:
    found = [1.0]
    for index in range(1, len(names)):
        rival = contest.strongest_rival(index)
        if test:
            pvalue = test(names[rival], names[index])
        else:
            pvalue = (contest.jackknives[rival] - contest.jackknives[index]).pvalue()
        found.append(contest.corrected_pvalue(index, pvalue))
    return found


def _take_out_luck(table: pd.DataFrame, names: list[str], contest: Contest, level: float) -> None:
    bounds = contest.jackknives[0].bounds
    table.loc[names, "adjusted"] = np.clip(contest.values - contest.luck, *bounds)
    own = Interval(*table.loc[names[0], ["low", "high"]])
    table.loc[names[0], ["low", "high"]] = list(contest.winners_interval(own, level))
