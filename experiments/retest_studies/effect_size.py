"""Bridgeford et al., Figure 4: does reliability predict effect size?"""

from dataclasses import dataclass

import pandas as pd

from retest.app.task import Context
from retest.citations import BRIDGEFORD
from retest.options import option
from retest.record import Record
from retest.reliability import Pipeline, match
from retest.reliability.effect_size import effect_size
from retest.reliability.slopes import fisher, slope_test
from retest.report.pages import effect
from retest.report.style import Panel
from retest_studies.corr import EDGES, FOLDER, CorrStudy
from retest_studies.verdicts import Claim, spelled, study_record, verdict

DISCR = "discriminability"
PUBLISHED = {"sex": 0.82, "age": 0.95}


@dataclass(frozen=True, kw_only=True)
class EffectSize(CorrStudy):
    """Bridgeford et al., Figure 4: DCorr with sex and age against each statistic."""

    n_resamples: int = option(9999, "Shuffles of each phenotype.")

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
        result = effect_size(
            pipelines,
            {name: {study: own[name] for study, own in rows.items()} for name in PUBLISHED},
            n_resamples=self.n_resamples,
            rng=self.seed,
        )
        record = result.to_record()
        return study_record(
            "effect_size",
            "reliability and effect size (Bridgeford et al., Figure 4)",
            _claims(result.combined, result.slopes, result.points),
            tables=dict(record.tables),
            notes=[
                f"The paper has 64 fMRI pipelines in each of 22 studies. Here {len(pipelines)} "
                f"pipelines of both modalities in {' and '.join(graphs)} stand in, which is too "
                "few to refute it.",
                *notes,
                *record.notes,
            ],
            methods=record.methods,
            references=list(dict.fromkeys([BRIDGEFORD, *record.references])),
        )

    def _people(self) -> dict[str, pd.DataFrame]:
        """Each study's sex and age, by person."""
        path = self.file(f"{FOLDER}/phenotypes/BNU1_phenotypic_data.csv")
        bnu = pd.read_csv(path, index_col="SUBID", na_values="#", dtype={"SEX": object})
        bnu = bnu[bnu["SESSION"] == "Baseline"]
        people = {"BNU1": bnu.rename(columns={"SEX": "sex", "AGE_AT_SCAN_1": "age"})}
        if kki := self.converted(f"{FOLDER}/phenotypes/KKI2009_demographics.csv"):
            people["KKI2009"] = pd.read_csv(kki, index_col="Subject_ID").rename(columns=str.lower)
        return people

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        return effect.panels(record)


def _claims(combined: pd.DataFrame, slopes: pd.DataFrame, points: pd.DataFrame) -> list[Claim]:
    ours, claims = combined[combined["statistic"] == DISCR].set_index("phenotype"), []
    for name, share in PUBLISHED.items():
        mine = f"phenotype == '{name}' and statistic == '{DISCR}'"
        found, row = slopes.query(mine).set_index("study")["slope"], ours.loc[name]
        studies = points.query(mine).groupby("study")
        hc0 = fisher([slope_test(own["value"], own["dcorr"], "hc0").pvalue for _, own in studies])
        claims += [
            Claim(
                f"DCorr with {name} rises with discriminability",
                f"in {share:.0%} of studies",
                f"slope: {spelled(found, '+.2f')}",
                verdict(*(found > 0)),
            ),
            Claim(
                f"That rise is significant for {name}, by all three tests",
                "combined p < 0.001 (HC0)",
                f"combined p: HC0 {hc0:.2g}, HC3 {row['pvalue']:.2g}, "
                f"shuffled phenotypes {row['shuffle_pvalue']:.2g}",
                verdict(hc0 < 0.05, row["pvalue"] < 0.05, row["shuffle_pvalue"] < 0.05),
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


TASK = EffectSize
