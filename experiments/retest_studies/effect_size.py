"""Bridgeford et al., Figure 4: does reliability predict effect size?"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from retest.interfaces import Context, NotApplicableError
from retest.reliability import Pipeline, distance_correlation, effect_size, match
from retest.results import Record
from retest_studies.corr import EDGES, FOLDER, CorrStudy
from retest_studies.slopes import fisher, slope_test
from retest_studies.verdicts import Claim, spelled, verdict

DISCR = "discriminability"
PUBLISHED = {"sex": 0.82, "age": 0.95}


@dataclass(frozen=True, kw_only=True)
class EffectSize(CorrStudy):
    """Bridgeford et al., Figure 4: DCorr with sex and age against each statistic."""

    name = "study.effect_size"
    subject = "reliability and effect size (Bridgeford et al., Figure 4)"
    plots = "retest.results.plots.effect"

    def run(self, context: Context) -> Record:
        people, notes = self._people(), self.graph_notes()
        if "KKI2009" not in people:
            notes.append("KKI2009 was left out: its origin has the phenotypes only as an R file.")
        graphs, rows = {}, {}
        for study, table in people.items():
            graphs[study], said = match(self.graphs(study))
            notes += [f"{study}: {note}" for note in said]
            rows[study] = table.reindex(graphs[study]["fmri_cpac"].items.astype(int))
        pipelines = [
            Pipeline(f"{name}, {edges}", {study: graphs[study][name] for study in graphs}, edges)
            for name in graphs["BNU1"]
            if all(name in own for own in graphs.values())
            for edges in EDGES
        ]
        phenotypes = {name: {study: own[name] for study, own in rows.items()} for name in PUBLISHED}
        result = effect_size(pipelines, phenotypes, rng=self.seed)
        regressions = _as_published(result.points, pipelines, phenotypes)
        return self.record(
            _claims(result.combined, regressions),
            result.to_record(),
            tables={"regressions": regressions},
            notes=[
                f"The paper has 64 fMRI pipelines in each of 22 studies. Here {len(pipelines)} "
                f"pipelines of both modalities in {' and '.join(graphs)} stand in, which is too "
                "few to refute it.",
                "The paper's regression takes DCorr over all scans, and pipelines as independent. "
                "It finds effects in random phenotypes, so the jackknife test stands beside it.",
                *notes,
            ],
        )

    def _people(self) -> dict[str, pd.DataFrame]:
        """Each study's sex and age, by person."""
        people = {"BNU1": self.bnu1_people()}
        if kki := self.converted(f"{FOLDER}/phenotypes/KKI2009_demographics.csv"):
            people["KKI2009"] = pd.read_csv(kki, index_col="Subject_ID").rename(columns=str.lower)
        return people


def _as_published(
    points: pd.DataFrame, pipelines: list[Pipeline], phenotypes: dict[str, dict[str, pd.Series]]
) -> pd.DataFrame:
    """The paper's regression in each study, of the DCorr over all scans."""
    rows = []
    for (name, study), own in points.groupby(["phenotype", "study"], sort=False):
        dcorr = [
            distance_correlation(
                p.dataset(study), phenotypes[name][study], categorical=name == "sex"
            )
            for p in pipelines
        ]
        for statistic, values in own.groupby("statistic", sort=False)["value"]:
            with suppress(NotApplicableError):
                found = slope_test(values.to_numpy(), np.array(dcorr))
                rows.append({"phenotype": name, "statistic": statistic, "study": study, **found})
    return pd.DataFrame(rows)


def _claims(combined: pd.DataFrame, slopes: pd.DataFrame) -> list[Claim]:
    ours, claims = combined[combined["statistic"] == DISCR].set_index("phenotype"), []
    for name, share in PUBLISHED.items():
        own = slopes.query(f"phenotype == '{name}' and statistic == '{DISCR}'").set_index("study")
        regression, jackknife = fisher(own["pvalue"]), ours.at[name, "pvalue"]
        claims += [
            Claim(
                f"DCorr with {name} rises with discriminability",
                f"in {share:.0%} of studies",
                f"slope: {spelled(own['slope'], '+.2f')}",
                verdict(*(own["slope"] > 0)),
            ),
            Claim(
                f"That rise is significant for {name}",
                "combined p < 0.001",
                f"p: the paper's regression {regression:.2g}, the jackknife {jackknife:.2g}",
                verdict(regression < 0.05, jackknife < 0.05),
            ),
        ]
    positive = (slopes["slope"] > 0).groupby(slopes["statistic"], sort=False).mean()
    return [
        *claims,
        Claim(
            "Discriminability has a positive slope more often than each rival",
            "0.89, against PICC 0.65, fingerprinting 0.76, I2C2 0.17 and DISCO 0.17",
            spelled(positive),
            verdict(*(positive[DISCR] > positive.drop(DISCR))),
        ),
    ]
