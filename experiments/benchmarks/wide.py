"""`score` and `rank` on a folder too large to hold, against a bare read and X @ X.T.

python experiments/benchmarks/wide.py [ITEMS [FEATURES]]

Each item has 8 files of counts. The paper's cancer study is 331 750000, which takes 35 GB of disk.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

REPEATS = 8
BLOCK = 4096
MOST_BLOCKS_TIMED = 4  # a child's peak of memory counts from its parent's
COMMANDS = {"rank": (["transform=raw,rank,log"], 3), "score": ([], 1)}
"""The options of each, and the number of Gram matrices that it needs."""


def write_counts(folder: Path, items: int, features: int) -> None:
    """Counts about each feature's own depth, with a faint mark of the item."""
    rng = np.random.default_rng(0)
    depth = rng.gamma(2, 5, features).astype(np.float32)
    folder.mkdir()
    for item in range(items):
        mean = depth * (1 + 0.2 * rng.random(features, np.float32))
        for well in range(REPEATS):
            counts = np.floor(2 * mean * rng.random(features, np.float32))
            np.save(folder / f"sub-{item:03}_ses-{well + 1}.npy", counts)


def bare_seconds(folder: Path, features: int) -> tuple[float, float]:
    """To load every file, and for X @ X.T in double precision, scaled up from its first blocks."""
    timed = min(features, BLOCK * MOST_BLOCKS_TIMED)
    start = time.process_time()
    paths = list(folder.iterdir())
    X = np.empty((len(paths), timed), np.float32)
    for row, path in zip(X, paths, strict=True):
        row[:] = np.load(path)[:timed]
    reading, start = time.process_time() - start, time.process_time()
    for first in range(0, timed, BLOCK):
        block = X[:, first : first + BLOCK].astype(float)
        block @ block.T
    return reading, (time.process_time() - start) * features / timed


def measured(folder: Path, task: str, options: list[str]) -> tuple[float, float]:
    """The processor's seconds, and the peak of resident memory in GB."""
    command = [sys.executable, "-m", "retest", task, "wells", f"out={task}", *options]
    with subprocess.Popen(command, cwd=folder, stdout=sys.stderr) as child:
        _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    memory = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return used.ru_utime + used.ru_stime, memory


def main(items: int = 80, features: int = 200_000) -> None:
    with TemporaryDirectory() as name:
        write_counts(Path(name, "wells"), items, features)
        reading, product = bare_seconds(Path(name, "wells"), features)
        print(f"{items * REPEATS:,} × {features:,}: read {reading:.1f} s, X @ X.T {product:.1f} s")
        for task, (options, n_products) in COMMANDS.items():
            seconds, memory = measured(Path(name), task, options)
            ratio = seconds / (reading + n_products * product)
            print(f"{task}: {seconds:.0f} s, {ratio:.2f} times bare, {memory:.2f} GB", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
