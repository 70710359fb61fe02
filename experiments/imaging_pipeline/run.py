"""The whole loop on the structural pipeline, checked against a full run.

    python experiments/imaging_pipeline/run.py FOLDER [--subjects 40] [--ratio 0.3]

Runs `retest reproduce`. Then runs every subject to its end with no part taken by retest, and
compares the prediction with `retest diff` of that.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

PIPELINE = [sys.executable, str(Path(__file__).resolve().with_name("pipeline.py"))]
CONDITIONS = ("direct", "fft")


def retest(task: str, out: str, *arguments: str) -> dict[str, Any]:
    options = [f"out={out}", "tracking=off"]
    command = [sys.executable, "-m", "retest", task, *options, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > (task == "diff") or not Path(out, "result.json").exists():
        sys.exit(done.stdout + done.stderr)
    result = json.loads(Path(out, "result.json").read_text())
    print(f"{task}: {result['summary']}", flush=True)
    return result


def reproduce(ratio: float, seed: int, workers: int) -> dict[str, Any]:
    settings = ["subjects=subjects.txt", f"ratio={ratio}", f"seed={seed}", "resumable=true"]
    settings.append(f"conditions=[{','.join(CONDITIONS)}]")
    if workers > 1:
        settings += ["hydra/launcher=joblib", f"hydra.launcher.n_jobs={workers}"]
    command = [*PIPELINE, "{subject}", "{out}", "{condition}"]
    return retest("reproduce", "study", *settings, "--", *command)


def run_in_full(subjects: list[str], workers: int) -> float:
    """The seconds of all runs together."""

    def run(job: tuple[str, str]) -> float:
        subject, condition = job
        started = time.monotonic()
        subprocess.run([*PIPELINE, subject, f"full/{condition}/{subject}", condition], check=True)
        return time.monotonic() - started

    with ThreadPoolExecutor(workers) as pool:
        return sum(pool.map(run, product(subjects, CONDITIONS)))


def accuracy() -> dict[str, float]:
    """A cell counts if the full run wrote that file for that subject."""
    tables = [
        pd.read_csv(path, index_col="file").apply(pd.to_numeric, errors="coerce")
        for path in ("truth/matrix.csv", "study/matrix.csv", "study/observed.csv")
    ]
    truth, filled, seen = (table.reindex_like(tables[0]).to_numpy() for table in tables)
    observed = ~np.isnan(seen)
    hidden = ~np.isnan(truth) & ~observed
    right = ((filled > 0.5) == truth) & ~np.isnan(filled)
    majority = np.nansum(seen, axis=1, keepdims=True) > observed.sum(axis=1, keepdims=True) / 2
    ranges = pd.read_csv("study/verdicts.csv", index_col="file").reindex(tables[0].index)
    differing = np.nansum(truth, axis=1)
    held = (ranges["differing_low"] <= differing) & (differing <= ranges["differing_high"])
    return {
        "files": len(truth),
        "ranges that hold the truth": held.sum(),
        "share of cells observed": observed.sum() / (observed | hidden).sum(),
        "observed cells that the full run contradicts": np.sum(observed & (seen != truth)),
        "predicted cells": hidden.sum(),
        "accuracy on predicted cells": right[hidden].mean(),
        "accuracy of each file's majority": (majority == truth)[hidden].mean(),
        "errors": np.sum(hidden & ~right),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new folder; 40 subjects take 1.5 GB")
    parser.add_argument("--subjects", type=int, default=40)
    parser.add_argument("--ratio", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=min(os.cpu_count() or 1, 8))
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists. Name a new folder.")
    options.folder.mkdir(parents=True)
    os.chdir(options.folder)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    subjects = [f"sub-{number:02}" for number in range(1, options.subjects + 1)]
    Path("subjects.txt").write_text("\n".join(subjects))

    started = time.monotonic()
    found = reproduce(options.ratio, options.seed, options.workers)
    elapsed, started = time.monotonic() - started, time.monotonic()
    seconds = run_in_full(subjects, options.workers)
    full_elapsed = time.monotonic() - started
    retest("diff", "truth", *(f"full/{condition}" for condition in CONDITIONS))
    figures = accuracy() | {
        "errors expected": found["expected_errors"],
        "share of the pipeline's time": found["seconds_spent"] / seconds,
        "the same, as reproduce estimated it": found["share_of_time"],
        "elapsed seconds, with retest's own work": elapsed,
        "elapsed seconds, full run": full_elapsed,
    }
    print()
    for name, value in figures.items():
        print(f"{name:<50}{value:>10.4g}")


if __name__ == "__main__":
    main()
