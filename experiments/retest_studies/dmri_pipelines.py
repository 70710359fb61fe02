"""Bridgeford et al., Figures 3B, 3C and 6: dMRI pipelines, from the authors' scores."""

from dataclasses import dataclass

import pandas as pd

from retest.interfaces import Context
from retest.reliability import rank_scores
from retest.results import Panel, Record
from retest.results.plots import add_legend, name_ticks, new_figure, series_style
from retest_studies.corr import EDGES, CorrStudy
from retest_studies.fmri_pipelines import BEST
from retest_studies.verdicts import Claim, spelled, verdict

FIGURE_6 = {"BNU1": 1.00, "HNU1": 0.99, "KKI2009": 1.00, "NKI24": 1.00, "SWU4": 0.88}
N_PUBLISHED_TESTS = 18
NEARLY_ALL = 0.9


@dataclass(frozen=True, kw_only=True)
class DmriPipelines(CorrStudy):
    """Bridgeford et al., Figures 3B, 3C and 6: dMRI by atlas and edges, and against fMRI."""

    name = "study.dmri_pipelines"
    subject = "dMRI pipelines (Bridgeford et al., Figures 3B, 3C and 6)"

    def run(self, context: Context) -> Record:
        (table,) = self.published_tables("discr_dmri_results")
        names = {"Dataset": "study", "Parcellation": "atlas", "nroi": "regions", "nscans": "scans"}
        scores = (
            table.rename(columns=names)
            .pivot(index=list(names.values()), columns="edges", values="discr")[list(EDGES)]
            .reset_index()
            .astype(dict.fromkeys(["regions", "scans"], int))
            .sort_values(["study", "regions"], ignore_index=True)
        )
        fmri = self.published_scores().query(f"pipeline == '{BEST}'").set_index("Dataset")["discr"]
        dmri = scores[scores["atlas"] == "CPAC200"].set_index("study")["log"]
        modalities = pd.DataFrame({"dMRI": dmri, "fMRI": fmri.reindex(dmri.index)}).dropna()
        return self.record(
            [
                *_edge_claims(scores),
                _regions_claim(scores),
                *_modality_claims(modalities),
                Claim(
                    "Figure 6: CC200 with log edges, to two decimals",
                    spelled(FIGURE_6),
                    spelled(dmri),
                    verdict(*((dmri - pd.Series(FIGURE_6)).abs() <= 0.005)),
                ),
            ],
            tables={"scores": scores, "modalities": modalities.reset_index()},
            notes=[
                f"The authors' table predates the paper's figures. It has {len(scores)} pairs of "
                "study and atlas, where the paper has 60.",
                "Some atlases were scored on only part of a study's scans.",
                "NKI24 has three fMRI protocols, so it is not among the shared studies.",
            ],
            methods="The paper's Wilcoxon test takes the atlases of one study as independent, "
            "though they share its scans. Beside it stands a paired test that leaves out one "
            "study at a time, on each study's mean over atlases.",
        )

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        return [_atlas_panel(record.tables["scores"]), _modality_panel(record.tables["modalities"])]


def _pvalue_over_studies(pair: pd.DataFrame) -> float:
    """That the lower of two columns is the worse. A row is a study, and all count alike."""
    table = pair.rename_axis(index="study", columns="pipeline").stack().rename("discr")
    ranked = rank_scores(table.reset_index(), value="discr", pipeline="pipeline", study="study")
    return float(ranked.table["pvalue"].min())


def _edge_claims(scores: pd.DataFrame) -> list[Claim]:
    from scipy.stats import wilcoxon

    gains = scores[["rank", "log"]].sub(scores["raw"], axis=0).round(12)
    published = gains.apply(lambda gain: wilcoxon(gain[gain != 0]).pvalue) * N_PUBLISHED_TESTS
    means, study_gains = (t.groupby(scores["study"]).mean() for t in (scores[list(EDGES)], gains))
    valid = pd.Series({edges: _pvalue_over_studies(means[["raw", edges]]) for edges in gains})
    return [
        Claim(
            "Log and ranked edges beat raw ones, by the paper's Wilcoxon test",
            "p < 0.001 over 60 pairs",
            f"means of {len(scores)} pairs: {spelled(scores[list(EDGES)].mean(), '.4f')}; "
            f"p: {spelled(published.clip(upper=1), '.1g')}",
            verdict(*((gains.mean() > 0) & (published < 0.001))),
        ),
        Claim(
            "The same, by a test that leaves out studies",
            "not tested",
            f"of {len(means)} studies, better in: {spelled((study_gains > 0).sum(), 'd')}; "
            f"p: {spelled(valid, '.2g')}",
            verdict(*((study_gains.mean() > 0) & (valid < 0.05))),
        ),
    ]


def _trends(scores: pd.DataFrame) -> pd.Series:
    """Spearman's correlation with the number of regions, in the studies whose scores vary."""
    varied = {study: own for study, own in scores.groupby("study") if own["log"].nunique() > 1}
    return pd.Series({s: own["log"].corr(own["regions"], "spearman") for s, own in varied.items()})


def _regions_claim(scores: pd.DataFrame) -> Claim:
    most = scores.groupby("study")["scans"].transform("max")
    every, complete = _trends(scores), _trends(scores[scores["scans"] >= NEARLY_ALL * most])
    return Claim(
        "With log edges, discriminability rises with the number of regions",
        "yes",
        f"Spearman: {spelled(every)}; of atlases with {NEARLY_ALL:.0%} of the scans: "
        f"{spelled(complete)}",
        verdict(*(every > 0), *(complete > 0)),
    )


def _modality_claims(modalities: pd.DataFrame) -> list[Claim]:
    gaps, pvalue = modalities["dMRI"] - modalities["fMRI"], _pvalue_over_studies(modalities)
    return [
        Claim(
            f"With CC200, dMRI (log edges) beats fMRI ({BEST}) in most shared studies",
            "3 of 4",
            f"{(gaps > 0).sum()} of {len(gaps)}: {spelled(gaps, '+.3f')}",
            verdict((gaps > 0).mean() > 0.5),
        ),
        Claim(
            "dMRI beats fMRI, by a test that leaves out studies",
            "not tested",
            f"mean difference {gaps.mean():+.3f}, p = {pvalue:.2g}",
            verdict(gaps.mean() > 0 and pvalue < 0.05),
        ),
    ]


def _atlas_panel(scores: pd.DataFrame) -> Panel:
    studies = scores.groupby("study")
    figure = new_figure(height=1.3 * len(studies) + 0.8)
    for axes, (study, own) in zip(figure.subplots(len(studies), sharex=True), studies, strict=True):
        for number, edges in enumerate(EDGES):
            axes.plot(own["regions"], own[edges], label=edges, **series_style(number))
        axes.set_title(study, loc="left")
    axes.set(xscale="log", xlabel="Regions in the atlas")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.supylabel("Discriminability", fontsize=10)
    add_legend(figure)
    caption = "The authors' score for each atlas. Each study has its own scale."
    return Panel("atlases", "dMRI by atlas and edge transform", caption, figure)


def _modality_panel(modalities: pd.DataFrame) -> Panel:
    figure, rows = new_figure(height=2.4), range(len(modalities))
    axes = figure.subplots()
    for number, name in enumerate(("dMRI", "fMRI")):
        axes.plot(modalities[name], rows, label=name, **series_style(number, ls="", ms=6))
    name_ticks(axes.yaxis, list(modalities["study"]))
    axes.set(xlabel="Discriminability", ylim=(len(rows) - 0.5, -0.5))
    add_legend(figure)
    caption = f"On the CC200 atlas: dMRI with log edges, and the fMRI pipeline {BEST}."
    return Panel("modalities", "dMRI against fMRI", caption, figure)
