"""The claims of `rank`."""

from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

import retest
from retest.io.from_python import as_measurements
from retest.reliability import Pipeline, RankResult, rank_pipelines, rank_scores

from .claims import HOLDS, REJECTS, Claim, Limit, Rate, generator, named, share
from .designs import DESIGNS, HardDesign
from .scoring import covers, rejects


@dataclass(frozen=True)
class Race:
    """Every combination of the stages' options. The first option of each stage is the baseline."""

    design: HardDesign
    options: tuple[int, ...] = (2, 3)
    spread: float = 0.0
    """The log noise that the last option of the first stage adds; the others add less."""
    statistic: str = "discriminability"
    studies: int = 1

    @property
    def cells(self) -> np.ndarray:
        return np.array(list(product(*map(range, self.options))))

    @property
    def noises(self) -> np.ndarray:
        return np.exp(self.spread * self.cells[:, 0] / (self.options[0] - 1))

    def run(self, rng: np.random.Generator) -> RankResult:
        drawn = [self.design.pipelines(rng, list(self.noises)) for _ in range(self.studies)]
        pipelines = [
            Pipeline(
                str(number),
                {
                    str(s): as_measurements(study[number], **self.design.labels)
                    for s, study in enumerate(drawn)
                },
                "raw",
                stages={f"stage {stage}": str(option) for stage, option in enumerate(cell)},
            )
            for number, cell in enumerate(self.cells)
        ]
        return rank_pipelines(pipelines, statistic=self.statistic)


@dataclass(frozen=True)
class TableRace(Race):
    """Scores from studies of unequal sizes, in which each option has an effect of its own."""

    def run(self, rng: np.random.Generator) -> RankResult:
        sizes, cells = np.geomspace(20, 200, self.studies), self.cells
        effects = rng.standard_t(5, (len(self.options), max(self.options), self.studies))
        local = sum(effects[stage, cells[:, stage]] for stage in range(len(self.options)))
        scores = 0.7 - 0.1 * np.log(self.noises)[:, None] + rng.normal(0, 0.04, self.studies)
        scores = scores + 0.008 * local + rng.normal(size=scores.shape) * 0.1 / np.sqrt(sizes)
        stages = [f"stage {stage}" for stage in range(len(self.options))]
        table = pd.DataFrame(np.repeat(cells, self.studies, axis=0), columns=stages).assign(
            pipeline=np.repeat(np.arange(len(cells)), self.studies),
            study=np.tile(np.arange(self.studies), len(cells)),
            size=np.tile(sizes, len(cells)),
            score=scores.ravel(),
        )
        columns = {"pipeline": "pipeline", "study": "study", "weight": "size"}
        return rank_scores(table, value="score", stages=stages, **columns)


GAUSSIAN = DESIGNS["Gaussian"]
RACES = {name: Race(design) for name, design in DESIGNS.items()} | {
    "5 pipelines": Race(GAUSSIAN, (5,)),
    "5 unequal pipelines": Race(GAUSSIAN, (5,), 0.4),
    "five stages": Race(GAUSSIAN, (2,) * 5),
    "50 pipelines": Race(GAUSSIAN, (5, 10)),
    "50 unequal pipelines": Race(GAUSSIAN, (5, 10), 0.6),
    "200 pipelines": Race(GAUSSIAN, (10, 20)),
    "a real stage": Race(GAUSSIAN, (2, 3), 0.3),
    "three studies": Race(replace(GAUSSIAN, sizes=(2,) * 15), (2, 3), 0.1, studies=3),
    "I2C2, heavy tails": Race(DESIGNS["heavy tails"], statistic="i2c2"),
    "mean ICC, many features": Race(DESIGNS["many features"], (2, 3), 0.05, statistic="icc"),
    "a table of 12 studies": TableRace(GAUSSIAN, (2, 2, 4), studies=12),
    "a table of 12 studies, a real stage": TableRace(GAUSSIAN, (2, 2, 4), 0.2, studies=12),
}


@cache
def races(name: str, trials: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All rankings and stage effects, with true values: the means over equal pipelines."""
    race, rng = RACES[name], generator("rank", name)
    results = (race.run(rng) for _ in range(trials))
    tables, effects = zip(*((r.table, r.stage_effects()[0]) for r in results), strict=True)
    table, stages = (pd.concat(parts, keys=range(trials)) for parts in (tables, effects))
    option = race.cells[table["pipeline"].astype(int), 0]
    truths = table["value"].groupby(race.noises[table["pipeline"].astype(int)]).transform("mean")
    table = table.assign(truth=truths, first_option=option)
    by_option = table.groupby("first_option")["truth"].mean().to_numpy()
    first = stages["stage"] == "stage 0"
    leader, runner_up = (
        by_option[stages.loc[first, c].astype(int)] for c in ("leader", "runner_up")
    )
    stages["truth"] = 0.0
    stages.loc[first, "truth"] = leader - runner_up
    return table, stages


def tied_set(name: str, trials: int) -> Rate:
    table = races(name, trials)[0]
    size = table["tied_with_best"].groupby(level=0).sum().mean()
    best = table[table["pipeline"] == "0"]
    return share(best["tied_with_best"], f"keeps {size:.3g} of {len(RACES[name].cells)}")


def sole_winner(name: str, trials: int) -> Rate:
    table = races(name, trials)[0]
    alone = table["tied_with_best"].groupby(level=0).sum() == 1
    winners = table.xs(0, level=1)
    n_best = np.sum(RACES[name].noises == 1)
    return share(alone & ((n_best > 1) | (winners["pipeline"] != "0")))


def winners_interval(name: str, trials: int) -> Rate:
    winners = races(name, trials)[0].xs(0, level=1)
    return covers(winners["low"], winners["high"], winners["truth"].to_numpy())


def winners_bias(name: str, trials: int) -> Rate:
    winners = races(name, trials)[0].xs(0, level=1)
    left, before = (winners[column] - winners["truth"] for column in ("adjusted", "value"))
    return Rate(left.mean(), trials, f"unadjusted {before.mean():+.3f}", left.sem())


def differences(name: str, trials: int) -> Rate:
    table = races(name, trials)[0]
    true = table["truth"] - table["truth"].groupby(level=0).transform("first")
    missed = (true < table["difference_low"] - 1e-9) | (true > table["difference_high"] + 1e-9)
    width = (table["difference_high"] - table["difference_low"]).median()
    return share(~missed.groupby(level=0).any(), f"width {width:.2g}")


def stage_test(name: str, trials: int) -> Rate:
    stages, real = races(name, trials)[1], races("a real stage", trials)[1]
    wrong = stages["best"].notna() & (stages["truth"] <= 0)
    power = real.loc[real["stage"] == "stage 0", "best"].notna().mean()
    return share(wrong.groupby(level=0).any(), f"power {power:.0%}")


def stage_intervals(name: str, trials: int) -> Rate:
    stages = races(name, trials)[1]
    missed = (stages["truth"] < stages["low"]) | (stages["truth"] > stages["high"])
    width = (stages["high"] - stages["low"]).median()
    return share(~missed.groupby(level=0).any(), f"width {width:.2g}")


def _beats_raw(design: HardDesign, transform: str, signal: float, trials: int) -> np.ndarray:
    rng, pvalues = generator("flattery", transform), []
    for _ in range(trials):
        data = {"": as_measurements(design.draw(rng, signal), **design.labels)}
        pair = [Pipeline(name, data, name) for name in ("raw", transform)]
        pvalues.append(rank_pipelines(pair).table.set_index("pipeline").at["raw", "pvalue"])
    return np.array(pvalues)


def session_means(name: str, trials: int) -> Rate:
    null = _beats_raw(DESIGNS[name], "remove_group_means", 0, trials)
    real = _beats_raw(DESIGNS["session shift"], "remove_group_means", 1, max(trials // 10, 1))
    return rejects(null, real)


def centred_elsewhere(name: str, trials: int) -> Rate:
    design, rng, pvalues = DESIGNS[name], generator("centred", name), []
    for _ in range(trials):
        X = pd.DataFrame(design.draw(rng, 0))
        centred = X - X.groupby(design.labels["sessions"]).transform("mean")
        pvalues.append(retest.compare(centred, X, **design.labels, transform="raw").pvalue)
    return rejects(pvalues)


def fitted_scale(transform: str, name: str, trials: int) -> Rate:
    """All features have one distribution, so no scaling can do better on new items."""
    return rejects(_beats_raw(DESIGNS[name], transform, 1, trials))


QUICK = ["5 pipelines", "a table of 12 studies"]
WIDE = ["many features", "few items, many features"]
COUNTS = [name for name in RACES if "pipelines" in name]
TIED = ("rank.tied_with_best", "rank.n_tied", "rank.results.tied_with_best", "rank.results.pvalue")
WINNER = ("rank.interval", "rank.results.low", "rank.results.high")
RACE = partial(Claim, designs=list(RACES), quick_designs=QUICK)
CLAIMS = [
    RACE("The tied set holds the best", TIED, HOLDS, simulate=tied_set),
    RACE("A pipeline is wrongly said to beat all others", TIED, REJECTS, simulate=sole_winner),
    RACE("The winner's interval", WINNER, HOLDS, simulate=winners_interval),
    Claim(
        "The winner's adjusted value, less its truth",
        ("rank.adjusted", "rank.results.adjusted"),
        Limit("within 0.01", -0.01, 0.01, is_share=False),
        COUNTS,
        winners_bias,
        quick_designs=QUICK[:1],
    ),
    RACE(
        "All differences' intervals hold together",
        ("rank.results.difference_*",),
        HOLDS,
        simulate=differences,
    ),
    RACE(
        "Some stage's option is wrongly named best",
        ("rank.best_options*", "rank.stages.best", "rank.stages.pvalue"),
        REJECTS,
        simulate=stage_test,
    ),
    RACE(
        "All stages' intervals hold together",
        ("rank.stages.low", "rank.stages.high"),
        HOLDS,
        simulate=stage_intervals,
    ),
    Claim(
        "Removing session means wins on noise",
        TIED,
        REJECTS,
        ["Gaussian", *WIDE],
        session_means,
        quick_designs=WIDE[:1],
    ),
    Claim(
        "The same, if the data came without them",
        TIED,
        REJECTS,
        ["Gaussian", *WIDE],
        centred_elsewhere,
        quick_designs=WIDE[:1],
    ),
    *(
        Claim(
            f"`{transform}` wins by its fit alone",
            TIED,
            REJECTS,
            ["lognormal", "many lognormal features", *WIDE],
            partial(fitted_scale, transform),
            quick_designs=["many lognormal features"],
        )
        for transform in ("zscore", "minmax")
    ),
]

DESCRIPTIVE = (
    *named("rank", "value best n_pipelines n_studies n_items n_measurements title scale"),
    *named("rank.results", "pipeline value difference held_out rank"),
    *named("rank.stages", "stage leader runner_up difference n_pairs"),
    *named("rank.stage_options", "stage option value"),
    *named("rank.studies", "pipeline study value weight"),
)
