"""A grid of preprocessing choices on the Kirby21 time series, and windows as repeats."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from retest.interfaces import Context, InputError, progress
from retest.io import ReadOptions, read_measurements
from retest.options import option
from retest.reliability import Pipeline, RankResult, rank_pipelines
from retest.results import Panel, Record
from retest.results.plots import GREY, add_legend, new_figure, series_style
from retest_studies.datasets import DataStudy
from retest_studies.verdicts import Claim, spelled, verdict

STEPS: dict[str, dict[str, Any]] = {
    "trend": {"detrend": True},
    "motion": {"confounds": "rp_*.txt"},
    "global": {"global_signal": True},
    "filter": {"band_pass": (0.01, 0.1), "tr": 2.0},
}
PUBLISHED = {
    "global": ("yes", "Removing the global signal raises discriminability"),
    "filter": ("no", "Band-pass filtering lowers discriminability"),
    "edges": ("rank", "Ranked edges beat raw ones"),
}


@dataclass(frozen=True, kw_only=True)
class Kirby21(DataStudy):
    """Preprocessing choices on real fMRI time series, judged by two visits and by windows."""

    name = "study.kirby21"
    subject = "preprocessing fMRI (Bridgeford et al.), on Kirby21"
    plots = "retest.results.plots.rank"

    steps: tuple[Literal["trend", "motion", "global", "filter"], ...] = option(
        tuple(STEPS), "The cleaning steps to turn on and off.", many=True
    )
    windows: tuple[int, ...] = option((2, 4), "How many windows to cut visit 1 into.", many=True)

    def run(self, context: Context) -> Record:
        if not (self.steps and self.windows and min(self.windows) >= 2):
            raise InputError("Give at least one of steps=, and windows= of 2 or more.")
        self.files("kirby21_mricloud/*/rp_kirby???_001.txt")
        folder = self.files("kirby21_mricloud/*/tc.txt")[0].parents[2]
        visits = self._ranked(folder, "visit_{session}/{item}/tc.txt", 1)
        values = {"visits": visits} | {
            f"{n} windows": self._ranked(folder, "visit_1/{item}/tc.txt", n) for n in self.windows
        }
        table = pd.DataFrame({k: v.table.set_index("pipeline")["value"] for k, v in values.items()})
        return self.record(
            [*_grid_claims(visits), _windows_claim(table)],
            visits.to_record(),
            tables={"windows": table.reset_index()},
            notes=[
                "Kirby21 as processed by MRICloud stands in for the paper's CoRR scans: 20 people, "
                "two visits, signed correlations of the regions that have no gaps.",
                "Windows share their scan's state and artefacts, so they measure within-scan "
                "reliability, not test-retest.",
            ],
        )

    def _ranked(self, folder: Path, pattern: str, windows: int) -> RankResult:
        pipelines = []
        for chosen in progress(list(product(("no", "yes"), repeat=len(self.steps))), "Cleaning"):
            stages: dict[str, str] = dict(zip(self.steps, chosen, strict=True))
            used = [step for step, answer in stages.items() if answer == "yes"]
            cleaning = {key: value for step in used for key, value in STEPS[step].items()}
            options = ReadOptions(
                pattern=pattern, missing="drop_features", windows=windows, **cleaning
            )
            data, name = {"": read_measurements(folder, options)}, "+".join(used) or "untouched"
            pipelines += [
                Pipeline(f"{name}, {edges}", data, edges, stages=stages | {"edges": edges})
                for edges in ("raw", "rank")
            ]
        return rank_pipelines(pipelines)

    @classmethod
    def panels(cls, record: Record) -> list[Panel]:
        figure, table = new_figure(), record.tables["windows"]
        axes = figure.subplots()
        for number, name in enumerate(table.columns.drop(["pipeline", "visits"])):
            style = series_style(number, ls="", ms=5)
            axes.plot(table["visits"], table[name], label=name, **style)
        axes.axline((1, 1), slope=1, color=GREY, ls=":")
        axes.set(xlabel="Discriminability across visits", ylabel="Within one scan")
        add_legend(figure)
        caption = "A point per pipeline. On the dotted line, windows and visits agree."
        return [*super().panels(record), Panel("windows", "Windows as repeats", caption, figure)]


def _grid_claims(ranking: RankResult) -> list[Claim]:
    table, stages = ranking.table, ranking.stage_effects()[0].set_index("stage")
    best, worst, worse = table.iloc[0], table.iloc[-1], (~table["tied_with_best"]).sum()
    claims = [
        Claim(
            "Preprocessing choices change discriminability significantly",
            "51 of 64 pipelines are worse than the best",
            f"from {worst['value']:.3f} ({worst['pipeline']}) to {best['value']:.3f} "
            f"({best['pipeline']}); {worse} of {len(table)} are worse than the best",
            verdict(worse > 0),
        )
    ]
    for stage, row in stages[stages.index.isin(PUBLISHED)].iterrows():
        published, claim = PUBLISHED[stage]
        ours = f"{stage}: {row['best']}, by {row['difference']:.3f} (p = {row['pvalue']:.2g})"
        agrees = row["best"] == published
        found = verdict(agrees, agrees and row["pvalue"] < 0.05)
        claims.append(Claim(claim, f"{stage}: {published} (p < 0.001)", ours, found))
    return claims


def _windows_claim(table: pd.DataFrame) -> Claim:
    within, across = table.drop(columns="visits"), table["visits"]
    agreement = within.corrwith(across, method="spearman")
    return Claim(
        "Windows of one scan order pipelines as two visits do (Spearman over 0.7)",
        "proposed without results",
        f"Spearman: {spelled(agreement)}; mean gap from visits: "
        f"{spelled(within.mean() - across.mean(), '+.3f')}",
        verdict(*(agreement > 0.7)),
    )
