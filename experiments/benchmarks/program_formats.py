"""Time and memory to read folders of images and of counts, against the bare library calls.

python experiments/benchmarks/program_formats.py [IMAGES [COUNT_FILES [GENES]]]
"""

import os
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pandas as pd

from retest.io import read_measurements

SHAPE, DISTINCT = (91, 109, 91), 4


def write_image(path: Path, rng: np.random.Generator, _: int) -> None:
    inside = (np.linspace(-1, 1, side) ** 2 for side in SHAPE)
    brain = sum(np.meshgrid(*inside, indexing="ij")) < 0.7
    volume = np.where(brain, rng.normal(100, 10, SHAPE), 0).astype("f4")
    nib.save(nib.Nifti1Image(volume, np.diag([-2, 2, 2, 1])), path)


def write_counts(path: Path, rng: np.random.Generator, genes: int) -> None:
    counts = pd.Series(rng.geometric(0.002, genes), [f"ENSG{n:011}" for n in range(genes)])
    if path.suffix == ".sf":
        table = {"Length": 1500, "EffectiveLength": 1320.5, "TPM": counts / 7, "NumReads": counts}
        pd.DataFrame(table).to_csv(path, sep="\t", index_label="Name", float_format="%.3f")
    else:
        counts["__no_feature"] = 1000
        counts.to_csv(path, sep="\t", header=False)


def bare(path: Path) -> np.ndarray:
    if path.suffix == ".sf":
        return pd.read_csv(path, sep="\t", usecols=["Name", "NumReads"])["NumReads"].to_numpy()
    if path.suffix == ".txt":
        return pd.read_csv(path, sep="\t", header=None)[1].to_numpy(float)
    return np.asarray(nib.load(path, mmap=False).dataobj).ravel()  # type: ignore[attr-defined]


def cost(work: Callable[[], object]) -> tuple[float, float]:
    """Processor seconds, and the peak in MiB of a second run."""
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 2**20


def main(images: int = 60, files: int = 2000, genes: int = 5000) -> pd.DataFrame:
    rows, rng = [], np.random.default_rng(0)
    for suffix, write, size in (
        (".nii", write_image, images),
        (".nii.gz", write_image, images),
        (".sf", write_counts, files),
        (".txt", write_counts, files),
    ):
        with TemporaryDirectory() as folder:
            paths = [Path(folder, f"sub-{n // 2}_ses-{n % 2}{suffix}") for n in range(size)]
            for n, path in enumerate(paths):
                if n < DISTINCT:
                    write(path, rng, genes)
                else:
                    os.link(paths[n % DISTINCT], path)
            read_measurements(folder)  # imports
            ours = cost(lambda folder=folder: read_measurements(folder))  # type: ignore[misc]
            peer = cost(lambda paths=paths: np.stack(list(map(bare, paths))))  # type: ignore[misc]
        rows.append((f"{size:,} {suffix}", *ours, *np.divide(ours, peer)))
    return pd.DataFrame(rows, columns=["input", "seconds", "MiB", "time ratio", "memory ratio"])


if __name__ == "__main__":
    print(main(*map(int, sys.argv[1:])).round(2).to_string(index=False))
