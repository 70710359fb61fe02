"""How each task's time and memory grow from a usual study to one ten times its size.

    python experiments/benchmarks/growth.py [WORD ...]

Each command runs in a fresh process, after a warm-up on a tiny study, so imports do not count. It
reads its files, saves its results and draws its report. Times are processor time.
"""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd

from retest.app.cli import main
from retest.reproducibility import synthetic_matrix

TINY, USUAL, FEATURES, FILES = 20, 200, 100, 100
ALONE = "session=visit exclude=[age,rater]"
# The power of the number of subjects that the job needs: 2 where all pairs are compared.
COMMANDS = {
    f"score a.csv {ALONE}": 2,
    f"score a.csv {ALONE} transform=zscore": 2,
    f"score a.csv {ALONE} statistic=icc": 2,
    f"score a.csv {ALONE} statistic=picc": 2,
    f"score a.csv {ALONE} statistic=fingerprint": 2,
    "score a.csv session=visit covariates=[age] exclude=[rater]": 2,
    "score ratings.csv session=visit statistic=fleiss_kappa": 1,
    f"rank a.csv b.csv {ALONE} transform=raw,rank": 2,
    f"search a.csv {ALONE} transform=raw,rank,unit distance=euclidean,cosine budget=0.6": 2,
    "variance a.csv facets=[visit,rater] covariates=[age]": 1,
    f"power a.csv {ALONE} threshold=0.6": 2,
    f"power a.csv {ALONE} correlation=0.3": 1,
    # It takes 3,000 measurements at most.
    "effect a.csv b.csv session=visit phenotype=age where=subject:<1500 exclude=[rater] "
    "transform=raw,rank": 2,
    "evaluate matrix.csv repetitions=2": 1,
    "plan partial.csv ratio=0.6": 1,
    "predict partial.csv": 1,
    "diff old new": 1,
    "snapshot old": 1,
}


def write_study(folder: Path, n_subjects: int) -> None:
    rng, items = np.random.default_rng(0), np.repeat(np.arange(n_subjects), 2)
    labels = {"subject": items, "visit": np.arange(len(items)) % 2}
    more = {
        "age": rng.uniform(20, 80, n_subjects)[items],
        "rater": rng.integers(5, size=len(items)),
    }
    signal = rng.normal(size=(n_subjects, FEATURES))[items]
    for name, noise in (("a", 1.5), ("b", 2.0)):
        table = pd.DataFrame(signal + noise * rng.normal(size=signal.shape)).add_prefix("f")
        table.assign(**labels, **more).to_csv(folder / f"{name}.csv", index=False)
    grades = np.array(list("abc"))[np.digitize(signal[:, 0] + table["f0"], [-1, 1])]
    pd.DataFrame({**labels, "grade": grades}).to_csv(folder / "ratings.csv", index=False)
    cells = pd.DataFrame(synthetic_matrix(8, (FILES, n_subjects))).add_prefix("sub-")
    cells = cells.rename(index="file{}".format).rename_axis("file")
    cells.to_csv(folder / "matrix.csv")
    reached = np.where(np.arange(n_subjects) < 5, FILES, rng.integers(1, FILES // 2, n_subjects))
    cells.where(np.arange(FILES)[:, None] < reached).to_csv(folder / "partial.csv")
    for tree in ("old", "new"):
        for subject in range(n_subjects):
            (own := folder / tree / f"sub-{subject}").mkdir(parents=True)
            np.save(own / "same.npy", signal[2 * subject])
            np.save(own / "moved.npy", signal[2 * subject] + 0.01 * (tree == "new"))


def cost(command: str, folders: list[Path], out: str) -> tuple[float, float]:
    """Seconds in the last folder, and the process's peak megabytes."""
    for folder in folders:
        os.chdir(folder)
        start = process_time()
        with redirect_stdout(StringIO()):
            status = main([*command.split(), "tracking=off", f"out={out}"])
        if status > 1:
            return np.nan, np.nan
    unit = 1 if sys.platform == "darwin" else 1024
    return process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(words: list[str]) -> pd.DataFrame:
    rows = []
    with (
        TemporaryDirectory() as root,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        tiny, *sizes = (Path(root, str(n)) for n in (TINY, USUAL, 10 * USUAL))
        for folder in (tiny, *sizes):
            folder.mkdir()
            write_study(folder, int(folder.name))
        for number, (command, power) in enumerate(COMMANDS.items()):
            if any(word in command for word in words):
                (seconds, memory), (more_seconds, more_memory) = (
                    pool.submit(cost, command, [tiny, size], f"out-{number}-{size.name}").result()
                    for size in sizes
                )
                rows.append(
                    {
                        "command": command.replace(f" {ALONE}", ""),
                        "seconds": seconds,
                        "time_grows": more_seconds / seconds,
                        "job_grows": 10**power,
                        "MB": memory,
                        "memory_grows": more_memory / memory,
                    }
                )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(measure(sys.argv[1:] or [""]).round(2).to_string(index=False))
