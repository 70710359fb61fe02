"""The whole loop on the imaging pipeline, checked against a full run.

    python experiments/imaging_pipeline/run.py FOLDER [--subjects 40] [--ratio 0.3]

Plans and executes rounds until the budget is spent, and predicts. Then runs every subject to its
end with no part taken by retest, and compares the prediction with `retest diff` of that.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest import component
from retest.data.file_matrix import CellState
from retest.io import read_matrix
from retest.reproducibility.predict.planning import plan_pilot, plan_round
from retest.reproducibility.verdicts import predict_files

PIPELINE = [sys.executable, str(Path(__file__).resolve().with_name("pipeline.py"))]
CONDITIONS = ("direct", "fft")
ROUNDS = 2  # starting Python is a large part of this pipeline, so each further round is dear


def retest(task: str, out: str, *arguments: str, report: bool = False) -> dict[str, Any]:
    options = [f"out={out}", "tracking=off", f"report={str(report).lower()}"]
    command = [sys.executable, "-m", "retest", task, *options, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > (task == "diff") or not Path(out, "result.json").exists():
        sys.exit(done.stdout + done.stderr)
    result = json.loads(Path(out, "result.json").read_text())
    print(f"{task}: {result['summary']}", flush=True)
    return result


def run_loop(ratio: float, seed: int, workers: int) -> tuple[dict[str, Any], dict[str, Any]]:
    settings = [f"conditions=[{','.join(CONDITIONS)}]", "resumable=true"]
    if workers > 1:
        settings += ["hydra/launcher=joblib", f"hydra.launcher.n_jobs={workers}"]
    command = [*PIPELINE, "{subject}", "{out}", "{condition}"]
    planning = [f"ratio={ratio}", f"seed={seed}", "sampler=adaptive", f"sampler.rounds={ROUNDS}"]
    source = "subjects=subjects.txt"
    for number in count(1):
        plan = f"plan-{number}"
        if not retest("plan", plan, source, *planning)["n_to_run"]:
            break
        executed = retest("execute", "study", plan, *settings, "--", *command)
        source = "study"
    return executed, retest("predict", "prediction", "study", report=True)


def run_in_full(subjects: list[str], workers: int) -> tuple[float, float]:
    """The wall and CPU seconds of all runs together."""

    def run(job: tuple[str, str]) -> float:
        subject, condition = job
        started = time.monotonic()
        subprocess.run([*PIPELINE, subject, f"full/{condition}/{subject}", condition], check=True)
        return time.monotonic() - started

    before = children_cpu_seconds()
    with ThreadPoolExecutor(workers) as pool:
        seconds = sum(pool.map(run, product(subjects, CONDITIONS)))
    return seconds, children_cpu_seconds() - before


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def accuracy() -> dict[str, float]:
    """A cell counts if the full run wrote that file for that subject."""
    tables = [
        pd.read_csv(path, index_col="file").apply(pd.to_numeric, errors="coerce")
        for path in ("truth/matrix.csv", "prediction/matrix.csv", "prediction/observed.csv")
    ]
    truth, filled, seen = (table.reindex_like(tables[0]).to_numpy() for table in tables)
    observed = ~np.isnan(seen)
    hidden = ~np.isnan(truth) & ~observed
    right = ((filled > 0.5) == truth) & ~np.isnan(filled)
    majority = np.nansum(seen, axis=1, keepdims=True) > observed.sum(axis=1, keepdims=True) / 2
    return {
        "files": len(truth),
        "share of cells observed": observed.sum() / (observed | hidden).sum(),
        "observed cells that the full run contradicts": np.sum(observed & (seen != truth)),
        "predicted cells": hidden.sum(),
        "accuracy on predicted cells": right[hidden].mean(),
        "accuracy of each file's majority": (majority == truth)[hidden].mean(),
        "errors": np.sum(hidden & ~right),
    }


def replay(ratio: float, seed: int) -> float:
    """The accuracy that the loop would have had with another seed, replayed on the full run."""
    truth = read_matrix(Path("truth/matrix.csv"))
    n_files = len(truth.files)
    lengths = n_files * np.isin(truth.subjects, plan_pilot(truth.subjects, ratio, rng=seed).chosen)
    sampler = component("sampler", "adaptive", rounds=ROUNDS)
    while True:
        seen = np.arange(n_files)[:, None] < lengths
        states = np.where(seen, truth.states, CellState.NOT_COMPUTED)
        known = replace(truth, values=np.where(seen, truth.values, np.nan), states=states)
        planned = plan_round(known, ratio, sampler=sampler, resumable=True, rng=seed).n_files
        if np.array_equal(planned, lengths):
            right = (predict_files(known, rng=seed).probabilities > 0.5) == truth.values
            return right[~seen & ~np.isnan(truth.values)].mean()
        lengths = planned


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
    executed, predicted = run_loop(options.ratio, options.seed, options.workers)
    loop_elapsed, started = time.monotonic() - started, time.monotonic()
    seconds, cpu_seconds = run_in_full(subjects, options.workers)
    full_elapsed = time.monotonic() - started
    retest("diff", "truth", *(f"full/{condition}" for condition in CONDITIONS), report=True)
    replays = np.array([replay(options.ratio, seed) for seed in range(20)])
    figures = accuracy() | {
        "errors expected": predicted["expected_errors"],
        "mean accuracy, replayed with 20 seeds": replays.mean(),
        "lowest accuracy of those": replays.min(),
        "seeds with at least 0.95": np.sum(replays >= 0.95),
        "pipeline starts": executed["n_runs"],
        "pipeline CPU seconds, loop": executed["cpu_seconds_spent"],
        "pipeline CPU seconds, full run": cpu_seconds,
        "share of CPU time saved": 1 - executed["cpu_seconds_spent"] / cpu_seconds,
        "share of run time saved": 1 - executed["seconds_spent"] / seconds,
        "share of run time saved, as execute estimated it": executed["share_saved"],
        "elapsed seconds, loop with retest's own work": loop_elapsed,
        "elapsed seconds, full run": full_elapsed,
    }
    print()
    for name, value in figures.items():
        print(f"{name:<50}{value:>10.4g}")


if __name__ == "__main__":
    main()
