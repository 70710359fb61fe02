"""Slopes of effect size on reliability: their combination over studies, and its words."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from retest.citations import SZEKELY_RIZZO
from retest.interfaces.component import references
from retest.record import Record
from retest.reliability.slopes import Covariance, fisher
from retest.reliability.wording import p_text
from retest.results import Result
from retest.text import count

ALPHA = 0.05
_TESTS = {"hc3": "HC3 standard errors and Student's t", "hc0": "HC0 standard errors and a Z test"}


@dataclass(frozen=True, eq=False)
class EffectResult(Result):
    slopes: pd.DataFrame
    """A row per phenotype, statistic and study: slope, standard_error, pvalue, shuffle_pvalue."""
    points: pd.DataFrame = field(repr=False)
    """The same, per pipeline: the statistic's value, and dcorr."""
    covariance: Covariance
    n_resamples: int
    seed: int | None
    notes: tuple[str, ...]
    references: tuple[str, ...] = field(repr=False)

    @property
    def combined(self) -> pd.DataFrame:
        """Over studies: the slope weighted by items, shares of studies, and Fisher's p-values."""
        return pd.DataFrame(
            {
                "phenotype": phenotype,
                "statistic": statistic,
                "studies": len(rows),
                "slope": np.average(rows["slope"], weights=rows["n_items"]),
                "positive": (rows["slope"] > 0).mean(),
                "significant": (rows["pvalue"] < ALPHA).mean(),
                "pvalue": fisher(rows["pvalue"]),
                "shuffle_pvalue": fisher(rows["shuffle_pvalue"]),
            }
            for (phenotype, statistic), rows in self.slopes.groupby(
                ["phenotype", "statistic"], sort=False
            )
        )

    def to_record(self) -> Record:
        combined, n_pipelines = self.combined, self.points["pipeline"].nunique()
        leading = combined.drop_duplicates("phenotype")
        caveat = (
            "Pipelines share their data, and an item's repeats share its phenotype, so the "
            "regression's pvalue is often small even for a random phenotype. shuffle_pvalue allows "
            "for both. P-values are not corrected for the number of statistics or phenotypes."
        )
        return Record(
            "effect",
            " ".join(_sentence(row, n_pipelines) for _, row in leading.iterrows()),
            leading.iloc[0][["slope", "pvalue", "shuffle_pvalue"]].to_dict()
            | {"n_pipelines": n_pipelines, "n_studies": self.slopes["study"].nunique()},
            {"combined": combined, "slopes": self.slopes, "points": self.points},
            notes=(caveat, *self.notes),
            methods="A pipeline's effect size was the unbiased distance correlation between its "
            "measurements and the phenotype. In each study it was regressed on reliability, both "
            f"scaled from 0 to 1, with a one-sided test by {_TESTS[self.covariance]}. "
            f"It was also compared with {self.n_resamples:,} shuffles of the phenotype among "
            "items. Studies were combined by Fisher's method.",
            references=references(*self.references, SZEKELY_RIZZO),
        )


def _sentence(row: pd.Series, n_pipelines: int) -> str:
    shown = row["slope"] > 0 and max(row["pvalue"], row["shuffle_pvalue"]) < ALPHA
    studies = f" in {row['studies']} studies" if row["studies"] > 1 else ""
    return (
        f"{'There is' if shown else 'There is no firm'} evidence that pipelines with higher "
        f"{row['statistic']} say more about '{row['phenotype']}': the slope over "
        f"{count(n_pipelines, 'pipeline')}{studies} is {row['slope']:.2f} ({p_text(row['pvalue'])} "
        f"by regression, {p_text(row['shuffle_pvalue'])} against shuffled phenotypes)."
    )
