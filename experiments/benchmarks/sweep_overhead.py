"""What the command line adds: per job of a tracked sweep, and to `retest --help`."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import retest

RETEST = str(Path(sys.executable).with_name("retest"))


def seconds(*command: str, cwd: str | None = None) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - started


def sweep(n_jobs: int) -> dict[str, float]:
    """A sweep in a new store, against the same scores in a plain loop."""
    X, items = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) // 2
    started = time.perf_counter()
    for seed in range(n_jobs):
        retest.score(X, items, n_resamples=999, rng=seed)
    bare = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X).add_prefix("f").assign(id=items).to_csv(f"{folder}/x.csv", index=False)
        swept = f"seed=range({n_jobs})"
        whole = seconds(RETEST, "score", "x.csv", "item=id", "-m", swept, cwd=folder)
    return {
        "jobs": n_jobs,
        "sweep s": whole,
        "loop s": bare,
        "overhead s/job": (whole - bare) / n_jobs,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, nargs="+", default=[100, 1000])
    print(pd.DataFrame(map(sweep, parser.parse_args().jobs)).round(3).to_string(index=False))
    ours = min(seconds(RETEST, "--help") for _ in range(10))
    numpy = min(seconds(sys.executable, "-c", "import numpy") for _ in range(10))
    print(f"retest --help {ours:.3f} s, import numpy {numpy:.3f} s, ratio {ours / numpy:.2f}")


if __name__ == "__main__":
    main()
