"""Bridgeford et al., Figures 3B, 3C and 6: edge transforms, and fMRI against dMRI."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from retest.interfaces import Context, InputError
from retest.options import option
from retest.reliability import compare, score
from retest.results import Panel, Record
from retest.results.plots import add_legend, name_ticks, new_figure, series_style
from retest_studies.corr import CODES, EDGES, STUDIES, CorrStudy
from retest_studies.verdicts import Claim, spelled, verdict

FMRI = "fmri_cpac"
FIGURE_6 = {"BNU1": 1.00, "KKI2009": 1.00}


@dataclass(frozen=True, kw_only=True)
class Connectomes(CorrStudy):
    """Bridgeford et al., Figures 3B, 3C and 6: raw, rank and log edges, and fMRI against dMRI."""

    name = "study.connectomes"
    subject = "connectomes (Bridgeford et al., Figures 3B, 3C and 6)"

    studies: tuple[str, ...] = option(STUDIES, "The studies to use.", many=True)

    def run(self, context: Context) -> Record:
        if not self.studies:
            raise InputError(f"studies= needs at least one of {', '.join(STUDIES)}.")
        scored, compared = [], []
        for study in self.studies:
            graphs = self.graphs(study)
            for name, edges in product(graphs, EDGES):
                cell = {"study": study, "graphs": name, "edges": edges}
                result = score(graphs[name], transform=edges)
                low, high = result.interval
                scored.append(cell | {"value": result.value, "low": low, "high": high})
                if name != FMRI:
                    gap = compare(graphs[name], graphs[FMRI], transform=edges)
                    shown = ("difference", "pvalue", "n_measurements")
                    compared.append(cell | {key: getattr(gap, key) for key in shown})
        scores, modalities = pd.DataFrame(scored), pd.DataFrame(compared)
        values = scores.pivot(index=["graphs", "study"], columns="edges", values="value")
        return self.record(
            [
                _agreement_claim(values.loc[FMRI], self.published_scores()),
                *_edge_claims(values),
                *(_modality_claim(modalities, name) for name in ("dmri_ndmg", "dmri_native")),
            ],
            tables={"scores": scores, "dmri_minus_fmri": modalities},
            notes=self.graph_notes(),
            methods="Discriminability was computed on the upper triangle of each graph, with "
            "Euclidean distance and jackknife intervals. Modalities were compared by the paired "
            "jackknife, on the people and visits that both have.",
        )

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        figure, scores = new_figure(), record.tables["scores"].sort_values(["graphs", "study"])
        axes = figure.subplots()
        for number, edges in enumerate(EDGES):
            rows, style = scores[scores["edges"] == edges], series_style(number, ls="", ms=5)
            y = np.arange(len(rows)) + 0.22 * (number - 1)
            axes.hlines(y, rows["low"], rows["high"], color=style["color"])
            axes.plot(rows["value"], y, label=edges, **style)
        name_ticks(axes.yaxis, list(rows["graphs"] + ", " + rows["study"]))
        axes.set(xlabel="Discriminability", ylim=(len(rows) - 0.5, -0.5))
        add_legend(figure)
        return [Panel("edges", "Edge transforms", "Values with their 95% intervals.", figure)]


def _agreement_claim(ours: pd.DataFrame, published: pd.DataFrame) -> Claim:
    theirs = published.pivot(index="Dataset", columns="pipeline", values="discr").loc[ours.index]
    gaps = pd.Series({e: (ours[e] - theirs[code]).abs().max() for e, code in CODES.items()})
    return Claim(
        "Our fMRI scores equal the authors' for the same graphs, to 0.001",
        "; ".join(f"{edges}: {spelled(theirs[code], '.4f')}" for edges, code in CODES.items()),
        f"largest gap: {spelled(gaps, '.6f')}",
        verdict(*(gaps < 0.001)),
    )


def _edge_claims(values: pd.DataFrame) -> list[Claim]:
    fmri, dmri = values.loc[FMRI], values.drop(FMRI, level="graphs")
    open_to_gain = dmri[dmri["raw"] < 1]
    gains = open_to_gain[["rank", "log"]].sub(open_to_gain["raw"], axis=0)
    found = values.loc["dmri_ndmg", "log"] if "dmri_ndmg" in values.index else pd.Series()
    return [
        Claim(
            "For fMRI, ranked edges are best",
            "rank",
            "; ".join(
                f"{study}: {spelled(row[list(EDGES)], '.4f')}" for study, row in fmri.iterrows()
            ),
            verdict(*(fmri.idxmax(axis=1) == "rank")),
        ),
        Claim(
            "For dMRI, log and ranked edges beat raw ones",
            "p < 0.001 over 60 pairs",
            f"of {len(gains)} sets below 1, better in: {spelled((gains > 0).sum(), 'd')}; "
            f"mean gain: {spelled(gains.mean(), '+.3f')}",
            verdict(*(gains > 0).to_numpy().flat),
        ),
        Claim(
            "Figure 6: ndmg graphs with log edges, to 0.01 (Desikan stands in for CC200)",
            spelled(FIGURE_6),
            spelled(found, ".3f") or "needs dmri_ndmg",
            verdict(*(abs(value - FIGURE_6[study]) <= 0.01 for study, value in found.items())),
        ),
    ]


def _modality_claim(table: pd.DataFrame, name: str) -> Claim:
    rows = table[table["graphs"] == name]
    gaps = rows.groupby("study")["difference"].mean()
    return Claim(
        f"dMRI ({name}) is more discriminable than fMRI",
        "in 3 of 4 studies" if name == "dmri_ndmg" else "not the paper's dMRI pipeline",
        f"mean difference: {spelled(gaps, '+.3f')}; p < 0.05 in "
        f"{(rows['pvalue'] < 0.05).sum()} of {len(rows)} comparisons"
        if len(rows)
        else f"needs {name}",
        verdict(*(gaps > 0)),
    )
