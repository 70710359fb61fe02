"""Slopes of effect size on reliability: their combination over studies, and its words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from retest.results.phrases import p_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import SZEKELY_RIZZO, references
from retest.utils.text import count

ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class EffectResult(Result):
    slopes: pd.DataFrame
    """A row per phenotype, statistic and study: slope and pvalue."""
    points: pd.DataFrame = field(repr=False)
    """The same, per pipeline: the statistic's value, and dcorr."""
    pvalues: Mapping[tuple[str, str], float] = field(repr=False)
    """Over all studies, by phenotype and statistic."""
    seed: int | None
    notes: tuple[str, ...]
    references: tuple[str, ...] = field(repr=False)

    @property
    def combined(self) -> pd.DataFrame:
        """Over studies: the slope weighted by items, shares of studies, and the p-value."""
        return pd.DataFrame(
            {
                "phenotype": phenotype,
                "statistic": statistic,
                "studies": len(rows),
                "slope": np.average(rows["slope"], weights=rows["n_items"]),
                "positive": (rows["slope"] > 0).mean(),
                "significant": (rows["pvalue"] < ALPHA).mean(),
                "pvalue": self.pvalues[phenotype, statistic],
            }
            for (phenotype, statistic), rows in self.slopes.groupby(
                ["phenotype", "statistic"], sort=False
            )
        )

    def to_record(self) -> Record:
        combined, n_pipelines = self.combined, self.points["pipeline"].nunique()
        leading = combined.drop_duplicates("phenotype")
        sentences = [_sentence(row, n_pipelines, len(leading)) for _, row in leading.iterrows()]
        return Record(
            "effect",
            " ".join(sentences),
            leading.iloc[0][["slope", "pvalue"]].to_dict()
            | {"n_pipelines": n_pipelines, "n_studies": self.slopes["study"].nunique()},
            {"combined": combined, "slopes": self.slopes, "points": self.points},
            notes=("Each p-value in the tables is for its own row alone.", *self.notes),
            methods="A pipeline's effect size was the unbiased distance correlation between the "
            "phenotype and one measurement of each item, averaged over repeats. Its covariance "
            "with reliability, over pipelines, was corrected for bias and tested one-sided by the "
            "jackknife. Studies were weighted by their numbers of items. Slopes have both axes "
            "scaled from 0 to 1.",
            references=references(*self.references, SZEKELY_RIZZO),
        )


def _sentence(row: pd.Series, n_pipelines: int, n_phenotypes: int) -> str:
    pvalue = min(row["pvalue"] * n_phenotypes, 1)
    shown = row["slope"] > 0 and pvalue < ALPHA
    studies = f" in {row['studies']} studies" if row["studies"] > 1 else ""
    corrected = f", corrected for {n_phenotypes} phenotypes" if n_phenotypes > 1 else ""
    return (
        f"{'There is' if shown else 'There is no firm'} evidence that pipelines with higher "
        f"{row['statistic']} say more about '{row['phenotype']}': the slope over "
        f"{count(n_pipelines, 'pipeline')}{studies} is {row['slope']:.1f} "
        f"({p_text(pvalue)}{corrected})."
    )
