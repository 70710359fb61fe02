"""Barghi et al. (2018): predicting which files differ, beside baselines and our default."""

from dataclasses import dataclass

import pandas as pd

from retest.interfaces import BARGHI, Context, InputError, listing
from retest.io import read_matrix
from retest.options import option
from retest.results import Record
from retest_studies.datasets import DataStudy

FOLDER = "reproducibility_matrices"
REAL = {
    "PFS_5v6": "real/PFS_5v6_utility_matrix.txt",
    "PFS_5v7": "real/PFS_5v7_utility_matrix.txt",
    "PFS_6v7": "real/PFS_6v7_utility_matrix.txt",
    "FS_100files": "real/FS-First-bound-100files.txt",
}
SYNTHETIC = {
    f"{n}_types": f"synthetic/{n}_SubjectType_utility_matrix.txt" for n in (1, 2, 4, 8, 16, 32, 64)
}
MATRICES = REAL | SYNTHETIC


@dataclass(frozen=True, kw_only=True)
class Barghi(DataStudy):
    """Barghi et al. (2018): every figure and Table I, with the baselines and our default model."""

    name = "study.barghi"
    subject = "predicting reproducibility (Barghi et al. 2018)"
    reference = BARGHI
    plots = "retest_studies.barghi.figures"
    examples = ("retest experiment barghi",)

    repetitions: int = option(5, "Samples for each point.")
    matrices: tuple[str, ...] = option(tuple(MATRICES), "The matrices; 8_types is always run.")
    ratios: tuple[float, ...] = option(
        (0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8), "Ratios besides 0.5, 0.85 and 0.9."
    )
    factors: tuple[int, ...] = option(
        (4, 5, 10, 25, 100, 200, 400, 800), "Numbers of factors besides 2, 3 and 50."
    )
    iterations: tuple[int, ...] = option((1, 2, 3, 4, 5, 10, 15, 20), "Numbers of iterations.")

    def run(self, context: Context) -> Record:
        from retest_studies.barghi import claims, runs

        if unknown := set(self.matrices) - set(MATRICES):
            raise InputError(f"No matrix {listing(unknown)}. Choose from {listing(MATRICES, 11)}.")
        matrices = {
            name: read_matrix(self.file(f"{FOLDER}/{path}")).values
            for name, path in MATRICES.items()
            if name in (*self.matrices, "8_types")
        }
        means = runs.all_means(
            matrices,
            ratios=sorted({*self.ratios, 0.5, 0.85, 0.9}),
            factors=sorted({*self.factors, 2, 3, 50}),
            iterations=sorted(self.iterations),
            repetitions=self.repetitions,
            seed=self.seed,
        )
        path = self.converted(f"{FOLDER}/published_means.csv")
        return self.record(
            claims.judge(means, pd.read_csv(path) if path else None),
            tables={
                "table_1": claims.table_one(means).reset_index(),
                "ratio_for_95_percent": claims.ratios_needed(means).reset_index(),
                "means": means,
            },
            arrays=runs.pictures(matrices, self.seed),
            notes=claims.NOTES,
            methods=(
                "Each matrix was sampled at each ratio, and the other cells were predicted by "
                "non-negative alternating least squares (50 factors, λ = 0.01, 5 iterations) with "
                "and without biases, by biases alone, by two baselines and by the propagation "
                f"model. Every point is a mean over {self.repetitions} samples, which all models "
                "shared, and is measured on the cells not computed."
            ),
        )
