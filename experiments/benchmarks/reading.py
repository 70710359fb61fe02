"""Time to read connectome folders, a wide and a long table, against the bare library calls.

python experiments/benchmarks/reading.py [FILES [FEATURES [LONG_ROWS]]]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from retest.io import read_measurements
from retest.utils.progress import showing_progress

NODES, ROWS = 70, 500


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def write_folder(folder: Path, files: int, as_edges: bool) -> list[Path]:
    rng, (u, v) = np.random.default_rng(0), np.triu_indices(NODES, 1)
    weights = rng.random((NODES, NODES))
    folder.mkdir()
    paths = [folder / f"sub-{n // 2:04}_ses-{n % 2 + 1}.ssv" for n in range(files)]
    if as_edges:
        np.savetxt(paths[0], np.column_stack([u, v, weights[u, v]]), "%d %d %.6f")
    else:
        np.savetxt(paths[0], weights + weights.T, "%.6f")
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())
    return paths


def write_table(path: Path, features: int) -> None:
    rng = np.random.default_rng(0)
    cells = np.array([f"{x:.4f}" for x in rng.normal(size=10_000)], object)
    with path.open("w") as file:
        print("subject", *(f"g{n}" for n in range(features)), sep=",", file=file)
        for row in range(ROWS):
            print(f"s{row // 2},{','.join(rng.choice(cells, features))}", file=file)


def write_long_table(path: Path, rows: int) -> None:
    subjects = [f"s{n}" for n in range(rows // 2000)]
    index = pd.MultiIndex.from_product([subjects, ["v1", "v2"], [f"roi{n}" for n in range(1000)]])
    values = np.random.default_rng(0).normal(size=len(index)).round(4)
    pd.Series(values, index, name="value").to_csv(path, index_label=["subject", "visit", "feature"])


def read_and_pivot(path: Path) -> pd.DataFrame:
    return pd.read_csv(path).pivot(index=["subject", "visit"], columns="feature", values="value")


def main(files: int = 2000, features: int = 50_000, long_rows: int = 2_000_000) -> pd.DataFrame:
    rows = []

    def compare(name: str, path: Path, peers: dict[str, Callable[[], object]], runs: int) -> None:
        """Each takes its turn in every run, and its best processor time counts."""
        works = [lambda: read_measurements(path), *peers.values()]
        with showing_progress():
            ours, *bare = np.min([[seconds(work) for work in works] for _ in range(runs)], axis=0)
        rows.extend((name, ours, peer, t, ours / t) for peer, t in zip(peers, bare, strict=True))

    with TemporaryDirectory() as scratch:
        for kind in ("edge lists", "matrices"):
            paths = write_folder(Path(scratch, kind), files, as_edges=kind == "edge lists")
            compare(
                f"{files:,} {kind}",
                Path(scratch, kind),
                {
                    "numpy.loadtxt": lambda p=paths: [np.loadtxt(file) for file in p],
                    "pandas.read_csv": lambda p=paths: [
                        pd.read_csv(file, sep=" ", header=None) for file in p
                    ],
                },
                runs=5,
            )
        write_table(table := Path(scratch, "table.csv"), features)
        compare(
            f"{ROWS} × {features:,} table",
            table,
            {"pandas.read_csv": lambda: pd.read_csv(table)},
            runs=2,
        )
        write_long_table(table, long_rows)
        peer = {"pandas.read_csv and pivot": partial(read_and_pivot, table)}
        compare(f"long table of {long_rows:,} rows", table, dict(peer), runs=3)
    return pd.DataFrame(rows, columns=["input", "retest (s)", "peer", "peer (s)", "ratio"])


if __name__ == "__main__":
    print(main(*map(int, sys.argv[1:])).round(2).to_string(index=False))
