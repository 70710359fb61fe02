"""What the command line adds: to a tiny task, per job of a tracked sweep, and to `--help`."""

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
SIX_ROWS = "subject,x,y\na,1,2\na,1.1,2.2\nb,3,1\nb,3.2,1.1\nc,5,5\nc,5.5,4\n"
ONE_RUN = """
import os
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
import mlflow
mlflow.set_tracking_uri("sqlite:///peer.db")
with mlflow.start_run():
    mlflow.log_metric("value", 1)
"""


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


def start_up() -> pd.DataFrame:
    """The best of five, in turns. Both MLflow stores exist from the first turn on."""
    cases = [
        ("score six.csv", "log one MLflow run", ONE_RUN),
        ("score six.csv tracking=off report=false", "import pandas", "import pandas"),
        ("--help", "import numpy", "import numpy"),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "six.csv").write_text(SIX_ROWS)
        for words, peer, script in cases:
            pair = [RETEST, *words.split()], [sys.executable, "-c", script]
            turns = [[seconds(*command, cwd=folder) for command in pair] for _ in range(5)]
            ours, theirs = np.min(turns, axis=0)
            rows.append({"retest": words, "s": ours, "peer": peer, "ratio": ours / theirs})
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, nargs="*", default=[100])
    print(pd.DataFrame(map(sweep, parser.parse_args().jobs)).round(3).to_string(index=False))
    print(start_up().round(3).to_string(index=False))


if __name__ == "__main__":
    main()
