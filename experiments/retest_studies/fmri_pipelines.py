"""Bridgeford et al., Figures 2, 3A and 5: 192 fMRI pipelines, from the authors' scores."""

from dataclasses import dataclass

import pandas as pd

from retest.interfaces import Context
from retest.reliability import RankResult, rank_scores
from retest.results import Record
from retest_studies.corr import STAGES, CorrStudy
from retest_studies.verdicts import Claim, spelled, verdict

BEST, BY_STAGE = "FNNNCP", "FNNGCP"
FIGURE_5 = {
    "IACAS": 0.83,
    "BNU1": 0.97,
    "HNU1": 0.98,
    "KKI2009": 0.93,
    "NKI24_mx645": 0.98,
    "NYU1": 0.98,
    "SWU4": 0.97,
}


@dataclass(frozen=True, kw_only=True)
class FmriPipelines(CorrStudy):
    """Bridgeford et al., Figures 2, 3A and 5: the ranking of 192 fMRI pipelines, stage by stage."""

    name = "study.fmri_pipelines"
    subject = "192 fMRI pipelines (Bridgeford et al., Figures 2, 3A and 5)"
    plots = "retest.results.plots.rank"

    def run(self, context: Context) -> Record:
        table = self.published_scores()
        everything, ranks_only = _ranked(table), _ranked(table[table["xfm"] == "P"])
        return self.record(
            [
                *_ranking_claims(everything, ranks_only),
                *_stage_claims(everything),
                _studies_claim(everything.by_study.loc[BEST]),
            ],
            everything.to_record(),
            notes=[
                f"The authors' table has {len(everything.weights)} studies, and the paper reports "
                "28. It lists NKI24 three times; we take the one that fits Figure 5 best, mx645.",
                "The paper tests pipelines within each study, which needs the graphs. With scores "
                "alone, a paired test over studies stands in, corrected for multiplicity.",
                "Letters: ANTs or FSL; band-pass F or N; scrubbing S or N; global signal "
                "regression G or N; atlas AAL, CC200, Desikan or Harvard-Oxford; edges raw N, rank "
                "P or log L.",
            ],
        )


def _ranked(table: pd.DataFrame) -> RankResult:
    return rank_scores(table, value="discr", study="Dataset", weight="nsub", stages=STAGES)


def _ranking_claims(everything: RankResult, ranks_only: RankResult) -> list[Claim]:
    table = everything.table.set_index("pipeline")
    worse = int((~ranks_only.table["tied_with_best"]).sum())
    scores = ranks_only.by_study
    spread = scores.mean(axis=1).corr(scores.std(axis=1), method="spearman")
    return [
        Claim(
            f"{BEST} has the highest weighted mean discriminability",
            BEST,
            f"{table.index[0]} leads with {table['value'].iloc[0]:.4f}; {BEST} is number "
            f"{table.at[BEST, 'rank']} with {table.at[BEST, 'value']:.4f}",
            verdict(table.index[0] == BEST),
        ),
        Claim(
            "Most of the 64 pipelines with ranked edges are significantly worse than the best",
            "51 of 64",
            f"{worse} of {len(scores)}, by a paired test over studies",
            verdict(worse > len(scores) / 2),
        ),
        Claim(
            "Worse pipelines vary more across studies",
            "yes",
            f"Spearman correlation of mean and SD: {spread:.2f}",
            verdict(spread < -0.5),
        ),
        Claim(
            "Every pipeline beats chance in the permutation test",
            "yes",
            f"needs the graphs; the lowest score with ranked edges is {scores.min(axis=None):.2f}",
            verdict(),
        ),
    ]


def _stage_claims(ranking: RankResult) -> list[Claim]:
    stages = ranking.stage_effects()[0].set_index("stage")
    winner, wilcoxon = "".join(stages["leader"]), _wilcoxon(ranking, stages)
    significant, shown = wilcoxon < 0.001, stages["best"].notna()
    pair = ranking.by_study.loc[[BEST, BY_STAGE]].stack().rename("discr").reset_index()
    pair = rank_scores(
        pair.assign(nsub=pair["study"].map(ranking.weights)),
        value="discr",
        pipeline="pipeline",
        study="study",
        weight="nsub",
    ).table.set_index("pipeline")
    return [
        Claim(
            "The best option of each stage",
            BY_STAGE,
            winner,
            verdict(*(ours == theirs for ours, theirs in zip(winner, BY_STAGE, strict=True))),
        ),
        Claim(
            f"{BY_STAGE} is not significantly below {BEST}",
            "p = 0.14",
            f"{spelled(pair['value'], '.4f')}; p = {pair['pvalue'].min():.2g} over studies",
            verdict(pair.at[BY_STAGE, "tied_with_best"]),
        ),
        Claim(
            "Every stage but scrubbing matters, by the paper's Wilcoxon test",
            "p < 0.001",
            f"p: {spelled(wilcoxon, '.1g')}",
            verdict(*significant.drop("Scr"), not significant["Scr"]),
        ),
        Claim(
            "The same, by a test that leaves out studies",
            "not tested",
            f"p: {spelled(stages['pvalue'], '.1g')}",
            verdict(*shown.drop("Scr"), not shown["Scr"]),
        ),
    ]


def _wilcoxon(ranking: RankResult, effects: pd.DataFrame) -> pd.Series:
    """The paper's test, which takes pairs of pipelines as independent though they share data."""
    from scipy.stats import wilcoxon

    scores = ranking.by_study.set_index(pd.MultiIndex.from_frame(ranking.stages))
    pvalues = {}
    for stage, effect in effects.iterrows():
        leader, runner_up = (
            scores.xs(effect[name], level=stage) for name in ("leader", "runner_up")
        )
        gaps = (leader - runner_up).stack().round(12)
        pvalues[stage] = min(1, len(effects) * wilcoxon(gaps[gaps != 0]).pvalue)
    return pd.Series(pvalues)


def _studies_claim(scores: pd.Series) -> Claim:
    ours = scores[list(FIGURE_5)]
    return Claim(
        f"Figure 5: {BEST} in single studies, to two decimals",
        spelled(FIGURE_5).replace("_mx645", ""),
        spelled(ours),
        verdict(*((ours - pd.Series(FIGURE_5)).abs() <= 0.005)),
    )
