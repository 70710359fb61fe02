"""Bridgeford et al., Figure 4: effect size against reliability, from the authors' tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from retest.interfaces import Context, resampling_pvalue
from retest.io import ReadOptions, read_measurements
from retest.results import Panel, Record
from retest.results.plots import GREY, add_legend, name_ticks, new_figure, series_style
from retest_studies.corr import CODES, EDGES, FOLDER, STAGES, CorrStudy
from retest_studies.slopes import fisher, slope_test
from retest_studies.verdicts import Claim, verdict

DISCR = "Discr"
STATISTICS = (DISCR, "ANOVA", "ICC", "I2C2")
RISING = {"sex": 18, "age": 21}
"""Of the paper's 22 studies, those with a positive slope. All of them were significant."""
ALL_EDGES = "all"
SPELLED = {"raw": "raw edges", "rank": "ranked edges", "log": "log edges", ALL_EDGES: "all three"}
N_SHUFFLES = 999


@dataclass(frozen=True, kw_only=True)
class FmriEffectSize(CorrStudy):
    """Bridgeford et al., Figure 4: effect size against reliability in 23 studies, by edge type."""

    name = "study.fmri_effect_size"
    subject = "effect sizes in fMRI studies (Bridgeford et al., Figure 4)"

    def run(self, context: Context) -> Record:
        scores, effects = self.published_tables("dep_wt_fmri_results")
        effects = effects.query("embed == 'raw' and method == 'dcor'")
        points = scores.merge(effects, on=["Dataset", *STAGES, "edges"], suffixes=("", "_effect"))
        slopes = _slopes(points)
        counts, shuffled = _counts(slopes), self._shuffled(effects)
        return self.record(
            [
                *_claims(counts.set_index(["edges", "statistic", "phenotype"]).sort_index()),
                _shuffle_claim(shuffled),
            ],
            tables={"counts": counts, "slopes": slopes, "shuffled": shuffled.reset_index()},
            notes=[
                "The authors' tables predate the paper's figures. They have "
                f"{slopes['study'].nunique()} studies, where the paper has 22, and only raw edges "
                "for some. They hold neither fingerprinting nor DISCO.",
                "The paper's caption says raw edges, its script takes ranked ones, and its "
                "appendix all 192 pipelines. Raw edges give its counts.",
            ],
            methods="In each study, DCorr with the phenotype was regressed on each statistic over "
            "the pipelines. The paper's test takes pipelines as independent, though they share "
            "their scans, and its p-values are combined by Fisher's method. Beside it stands a "
            "one-sided sign test of the slopes, in which a study counts once.",
        )

    def _shuffled(self, effects: pd.DataFrame) -> pd.DataFrame:
        """The authors' effect sizes from the graphs, and with the phenotypes dealt at random."""
        from scipy.spatial.distance import pdist, squareform

        folder = self.files(f"{FOLDER}/fmri_cpac/BNU1/*")[0].parent
        graphs = read_measurements(folder, ReadOptions(nodes=70))
        ids, person = np.unique_inverse(graphs.items.astype(int))
        people, scans = self.bnu1_people().loc[ids], _centred(squareform(pdist(graphs.values)))
        pipeline = effects[list(STAGES)].sum(axis=1)
        theirs = effects[(effects["Dataset"] == "BNU1") & (pipeline == CODES["raw"])]

        def biased_dcorr(values: np.ndarray) -> float:
            return np.sqrt(np.vdot(scans, _centred(np.abs(values[person, None] - values[person]))))

        rng, rows = np.random.default_rng(self.seed), {}
        for name, published in zip(theirs["task"].str.lower(), theirs["stat"], strict=True):
            ours = biased_dcorr(values := people[name].to_numpy(float))
            null = np.array([biased_dcorr(rng.permutation(values)) for _ in range(N_SHUFFLES)])
            pvalue = resampling_pvalue(float(np.mean(null >= ours)), N_SHUFFLES)
            rows[name] = published, ours, null.mean(), pvalue
        columns = ["published", "ours", "shuffled", "pvalue"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("phenotype")

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        figure, slopes = new_figure(height=5.4), record.tables["slopes"]
        grid = figure.subplots(len(RISING), sharex=True, sharey=True)
        for axes, phenotype in zip(grid, RISING, strict=True):
            axes.axhline(0, color=GREY, lw=0.8)
            for number, edges in enumerate(EDGES):
                own = slopes.query(f"phenotype == '{phenotype}' and edges == '{edges}'")
                spread = own.groupby("statistic").cumcount() / own["study"].nunique() - 0.5
                x = own["statistic"].map(STATISTICS.index) + 0.27 * (number - 1) + 0.14 * spread
                axes.plot(x, own["slope"], label=SPELLED[edges], **series_style(number, ls=""))
            axes.set(title=phenotype.capitalize(), ylabel="Slope of effect size")
        name_ticks(axes.xaxis, STATISTICS)
        add_legend(figure)
        caption = "A point is a study, with its statistic and its DCorr each scaled from 0 to 1."
        return [Panel("slopes", "Does effect size rise with reliability?", caption, figure)]


def _centred(distances: np.ndarray) -> np.ndarray:
    """Less the means of its rows and columns, and of length 1."""
    centred = distances - distances.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred)


def _slopes(points: pd.DataFrame) -> pd.DataFrame:
    """The paper's regression, for each kind of edge and for all of them together."""
    complete = points.groupby("Dataset")["edges"].transform("nunique") == len(EDGES)
    points = pd.concat([points, points[complete].assign(edges=ALL_EDGES)])
    return pd.DataFrame(
        {"edges": edges, "phenotype": task.lower(), "statistic": statistic, "study": study}
        | slope_test(own["stat"].to_numpy(float), own["stat_effect"].to_numpy(float))
        for (edges, task, statistic, study), own in points.groupby(
            ["edges", "task", "alg", "Dataset"]
        )
    )


def _counts(slopes: pd.DataFrame) -> pd.DataFrame:
    from scipy.stats import binom

    counts = slopes.groupby(["edges", "phenotype", "statistic"], as_index=False).agg(
        studies=("slope", "size"),
        rising=("slope", lambda slope: np.sum(slope > 0)),
        significant=("pvalue", lambda pvalues: np.sum(pvalues < 0.05)),
        fisher_pvalue=("pvalue", fisher),
    )
    return counts.assign(sign_pvalue=binom.sf(counts["rising"] - 1, counts["studies"], 0.5))


def _claims(counts: pd.DataFrame) -> list[Claim]:
    claims = []
    for phenotype, published in RISING.items():
        own = counts.loc["raw", DISCR, phenotype]
        claims.append(
            Claim(
                f"With raw edges, DCorr with {phenotype} rises with discriminability in most "
                "studies",
                f"{published} of 22, all significantly",
                f"{own['rising']:.0f} of {own['studies']:.0f}, {own['significant']:.0f} "
                "significantly by the paper's test",
                verdict(own["rising"] > own["studies"] / 2),
            )
        )
    for edges in (*EDGES, ALL_EDGES):
        claims += [_rise_claim(counts.loc[edges, DISCR], edges), _rivals_claim(counts, edges)]
    return claims


def _by_phenotype(values: pd.Series, style: str) -> str:
    return " and ".join(f"{values[phenotype]:{style}}" for phenotype in RISING)


def _shuffle_claim(table: pd.DataFrame) -> Claim:
    return Claim(
        f"The effect sizes exceed those of shuffled phenotypes (BNU1, {CODES['raw']})",
        f"DCorr {_by_phenotype(table['published'], '.4f')}",
        f"biased DCorr {_by_phenotype(table['ours'], '.4f')}; shuffled among people "
        f"{_by_phenotype(table['shuffled'], '.4f')}; p = {_by_phenotype(table['pvalue'], '.2g')}",
        verdict(*(table["pvalue"] < 0.05)),
    )


def _rise_claim(own: pd.DataFrame, edges: str) -> Claim:
    return Claim(
        f"With {SPELLED[edges]}, the rise is significant over studies, for sex and for age",
        "combined p < 0.001",
        f"p: the paper's test at most {_by_phenotype(own['fisher_pvalue'].clip(1e-300), '.1g')}; "
        f"the sign test {_by_phenotype(own['sign_pvalue'], '.2g')}",
        verdict(*(own["sign_pvalue"] < 0.05)),
    )


def _rivals_claim(counts: pd.DataFrame, edges: str) -> Claim:
    rising = counts.loc[edges, "rising"].unstack("statistic")[list(STATISTICS)]
    found = ", ".join(f"{name} {_by_phenotype(rising[name], 'd')}" for name in rising)
    return Claim(
        f"With {SPELLED[edges]}, discriminability rises with them more often than each rival",
        "of 22: Discr 18 and 21, PICC 13 and 15, I2C2 6 and 2",
        f"of {counts.loc[edges, 'studies'].max()}: {found}",
        verdict(*(rising[DISCR] > rising.drop(columns=DISCR).max(axis=1))),
    )
