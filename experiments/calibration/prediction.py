"""Do the predictors meet their accuracy targets? The ledger checks what they claim.

    python experiments/calibration/prediction.py DATA [--repetitions 10] [--seed 0]

DATA is the folder that holds `reproducibility_matrices`. Figures are means over repetitions.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from retest.io import read_matrix
from retest.reproducibility import evaluate_many, synthetic_matrix
from retest.utils.cores import available_cores
from retest_studies.barghi import FOLDER, MATRICES, REAL
from retest_studies.barghi.claims import IN_TABLE_ONE, TABLE_ONE
from retest_studies.barghi.runs import ALS, AUTHORS, SAMPLERS

RATIOS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9)
ADAPTIVE = {"8_types": 0.75, "64_types": 0.9, "PFS_5v7": 0.3, "FS_100files": 0.3}
GENERATED = {
    "shuffled": {"n_types": 16, "shape": (80, 120)},
    "uneven": {"n_types": 16, "shape": (150, 60), "blocks": "uneven"},
    "interleaved": {"n_types": 8, "shape": (90, 90), "blocks": "interleaved"},
    "noisy": {"n_types": 4, "shape": (60, 200), "noise": 0.01},
    "uneven, noisy": {"n_types": 8, "shape": (120, 50), "blocks": "uneven", "noise": 0.01},
    "interleaved, noisy": {"n_types": 32, "blocks": "interleaved", "noise": 0.01},
}


def runs(name: str, folder: Path, repetitions: int, seed: int) -> pd.DataFrame:
    """Every run on one matrix. A generated one is drawn anew for each repetition."""
    if name in GENERATED:
        rng = np.random.default_rng(seed)
        drawn = [
            synthetic_matrix(**GENERATED[name], shuffle=True, rng=rng) for _ in range(repetitions)
        ]
        found = [evaluate_many(matrix, RATIOS, repetitions=1, rng=rng) for matrix in drawn]
    else:
        matrix = read_matrix(folder / MATRICES[name])
        same = {"repetitions": repetitions, "rng": seed}
        found = [
            evaluate_many(matrix, RATIOS, factorizers=["propagation", "nonnegative_als"], **same),
            evaluate_many(matrix, [0.5], factorizers=["als"], **same),
        ]
        if name in ADAPTIVE:
            found.append(evaluate_many(matrix, [ADAPTIVE[name]], samplers=["adaptive"], **same))
    return pd.concat(part.runs for part in found).assign(matrix=name)


def table_one(folder: Path, repetitions: int, seed: int) -> pd.DataFrame:
    """Our Table I less the published one, with the standard error of a mean of five samples."""
    samplers = {name: name for name in SAMPLERS} | {s: name for name, s in AUTHORS.items()}
    rows = {}
    for sampler, name in samplers.items():
        rng, found = np.random.default_rng(seed), []
        for matrix in IN_TABLE_ONE:
            options = {"samplers": [sampler], "factorizers": [ALS], "repetitions": repetitions}
            trials = evaluate_many(
                read_matrix(folder / MATRICES[matrix]), [0.9], **options, rng=rng
            )
            found.append(trials.runs.query("factorizer == @ALS.name")[TABLE_ONE.columns])
        gap = pd.DataFrame([part.mean() for part in found]).mean() - TABLE_ONE.loc[name]
        error = np.sqrt(sum(part.var() for part in found) / 5) / len(found)
        title = name if sampler == name else f"{name} as by the authors"
        rows[title] = pd.concat([gap.add_suffix("_gap"), error.add_suffix("_se")])
    return pd.DataFrame(rows).T


def table_of(
    means: pd.DataFrame, model: str, measure: str = "accuracy", sampler: str = "rfnu"
) -> pd.DataFrame:
    """Matrices × ratios."""
    return means.loc[(sampler, model), measure].unstack("ratio").sort_index(axis=1)


def targets(means: pd.DataFrame, published: pd.DataFrame) -> Iterator[tuple[str, pd.Series, str]]:
    """What is measured, its value on each matrix, and the bound that all must keep."""

    curves = partial(table_of, means)
    real = list(REAL)
    default, paper = curves("propagation"), curves("nonnegative_als")
    theirs = published.query("study == 'samplers' and model == 'als' and sampler == 'rfnu'")
    gaps = (paper - theirs.pivot(index="matrix", columns="ratio", values="accuracy")).abs()
    gaps = gaps.mean(axis=1).dropna()
    yield "nonnegative_als: gap to the published curve, synthetic", gaps.drop(real), "<= 0.05"
    yield "nonnegative_als: gap to the published curve, real", gaps[real], "<= 0.10"
    yield "als at 0.5, real", curves("als").loc[real, 0.5], ">= 0.92"
    yield "propagation at 0.05, real", default.loc[real, 0.05], ">= 0.965"
    yield "propagation at 0.85", default.loc[["8_types"], 0.85], ">= 0.99"
    lead = (default - curves("file_majority")).min(axis=1)
    yield "propagation − file_majority, worst ratio", lead, ">= -0.005"
    lead = (default - paper).mean(axis=1).dropna()
    yield "propagation − nonnegative_als, mean over ratios", lead, ">= -0.02"

    adaptive = curves("propagation", sampler="adaptive")
    for name in ("8_types", "64_types"):
        yield f"adaptive at {ADAPTIVE[name]}", adaptive.loc[[name], ADAPTIVE[name]], ">= 0.99"
    share = curves("propagation", "errors", "adaptive") / curves("file_majority", "errors")
    yield "adaptive's errors / file_majority's at 0.3", share.loc[["PFS_5v7"], 0.3], "<= 0.5"


def main(data: Path, repetitions: int = 10, seed: int = 0) -> None:
    folder = data / FOLDER
    found = Parallel(available_cores())(
        delayed(runs)(name, folder, repetitions, seed) for name in (*MATRICES, *GENERATED)
    )
    means = pd.concat(found).groupby(["sampler", "factorizer", "matrix", "ratio"]).mean()
    rows = []
    for check, values, bound in targets(means, pd.read_csv(folder / "published_means.csv")):
        sign, limit = bound.split()
        margins = (values - float(limit)) * (1 if sign == ">=" else -1)
        worst = margins.idxmin()
        rows.append((check, round(values[worst], 4), worst, bound, margins[worst] >= 0))
    print(pd.DataFrame(rows, columns=["check", "worst", "on", "target", "met"]).to_string())

    print("\nTable I: the target is a gap within 0.07")
    print(table_one(folder, repetitions, seed).round(3).to_string())

    for model in ("file_majority", "nonnegative_als"):
        print(f"\nAccuracy of {model}")
        print(table_of(means, model).round(3).to_string())
    for sampler in ("rfnu", "adaptive"):
        for measure, digits in (("accuracy", 3), ("errors", 0)):
            print(f"\npropagation with {sampler}: {measure}")
            table = table_of(means, "propagation", measure, sampler)
            print(table.round(digits).to_string(na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repetitions", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
