"""Speed of `retest.variance` beside lme4, which needs R with that package.

    OMP_NUM_THREADS=1 python experiments/benchmarks/variance.py

Times are CPU seconds. Ours is one whole call on every feature, with input checks, all intervals and
tests, and the whole measurement. lme4 fits a sample of the features, one `lmer` call each, without
intervals and not counting R's start; its time for all is extrapolated. `refit` is lme4's quicker
way to fit a further response. `profile` is what its intervals for the components would add.
"""

import subprocess
import tempfile
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

import retest

SAMPLE = 40
CASES = [
    # name, levels, rows kept, facets, covariates, features
    ("item; 3 covariates", {"item": 80, "visit": 4}, 200, [], 3, 100_000),
    ("item × session", {"item": 110, "session": 2}, 200, ["session"], 0, 20_000),
    ("item × scanner, repeated", {"item": 20, "scanner": 6, "visit": 2}, 190, ["scanner"], 0, 5000),
    ("session/run", {"item": 60, "session": 2, "run": 4}, 400, ["session/run"], 2, 5000),
    ("session × run", {"item": 30, "session": 3, "run": 4}, 290, ["session", "run"], 0, 5000),
]
SCRIPT = """
suppressMessages(library(lme4))
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
features <- grep("^y", names(rows), value = TRUE)
fit <- function(y) suppressMessages(lmer(as.formula(paste(y, "~", arguments[2])), rows))
seconds <- function(work) sum(system.time(work)[1:2])
first <- fit(features[1])
each <- seconds(fits <- lapply(features, fit)) / length(features)
again <- seconds(for (y in features) suppressMessages(refit(first, rows[[y]]))) / length(features)
profiled <- seconds(try(confint(first, "theta_", quiet = TRUE)))
share <- function(found) with(as.data.frame(VarCorr(found)), vcov[grp == "item"] / sum(vcov))
cat(sprintf("%.12g", c(each, again, profiled, sapply(fits, share))))
"""


def lme4(table: pd.DataFrame, terms: list[str]) -> list[float]:
    """Seconds a feature to fit, to refit and to profile; then each feature's ICC."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fit.R").write_text(SCRIPT)
        table.to_csv(Path(folder, "rows.csv"), index=False)
        command = ["Rscript", "fit.R", "rows.csv", " + ".join(terms)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return [float(word) for word in done.stdout.split()]


def measure(
    name: str, levels: dict[str, int], size: int, facets: list[str], n_covariates: int, width: int
) -> dict[str, object]:
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(product(*map(range, levels.values())), columns=list(levels))
    rows = rows.sample(size, random_state=0).reset_index(drop=True)
    covariates = {f"c{number}": rng.normal(size=size) for number in range(n_covariates)}
    labels = {
        "/".join(chain[: place + 1]): rows[chain[place]].to_numpy()
        for chain in (text.split("/") for text in facets)
        for place in range(len(chain))
    }
    model = {"items": rows["item"].to_numpy(), "facets": labels, "covariates": covariates}
    X = rng.normal(size=(size, width))
    effects = list(retest.variance(X[:, 0], **model).components)[:-1]
    for effect in effects:
        codes = rows.groupby(effect.split(":")).ngroup().to_numpy()
        X += (rng.uniform(0, 1.5, width) * rng.normal(size=(codes.max() + 1, width)))[codes]

    start = process_time()
    found = retest.variance(X, **model)
    found.to_record()
    ours = (process_time() - start) / width
    sample = pd.DataFrame(X[:, :SAMPLE]).add_prefix("y")
    table = rows.map("L{}".format).assign(**covariates).join(sample)
    each, again, profiled, *iccs = lme4(table, [*covariates, *(f"(1|{e})" for e in effects)])
    return {
        "design": name,
        "effects": len(effects),
        "rows": size,
        "features": width,
        "retest, s": ours * width,
        "lmer, ms each": 1000 * each,
        "lmer/retest": round(each / ours),
        "refit/retest": round(again / ours),
        "profile, s each": profiled,
        "largest ICC gap": np.abs(found.features["icc"][:SAMPLE] - iccs).max(),
    }


if __name__ == "__main__":
    print(pd.DataFrame(measure(*case) for case in CASES).to_string(index=False))
