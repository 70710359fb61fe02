"""`score statistic=icc` on whole-brain images, with its report and MLflow, against loading them.

python experiments/benchmarks/whole_brain.py [ITEMS [SIDE]]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
import pandas as pd


def write_images(folder: Path, items: int, inside: np.ndarray) -> None:
    """Two scans of each item, which are 0 outside."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for item in range(items):
        signal = rng.standard_normal(inside.shape, np.float32)
        for session in (1, 2):
            values = inside * (100 + signal + rng.standard_normal(inside.shape, np.float32))
            image = nibabel.Nifti1Image(values, np.diag([-2, 2, 2, 1]))
            image.to_filename(folder / f"sub-{item:03}_ses-{session}.nii.gz")


def measured(folder: Path, *options: str) -> dict[str, float]:
    """Both times are the processor's."""
    start = time.process_time()
    for path in (folder / "scans").iterdir():
        nibabel.Nifti1Image.from_filename(path).get_fdata()
    loading = time.process_time() - start
    out = folder / f"out{len(options)}"
    command = [sys.executable, "-m", "retest", "score", "scans", "statistic=icc", f"out={out}"]
    with subprocess.Popen([*command, *options], cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    return {
        "loading_seconds": loading,
        "times_loading": (used.ru_utime + used.ru_stime) / loading,
        "memory_gb": used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
        "results_mb": sum(path.stat().st_size for path in out.rglob("*")) / 1e6,
    }


def main(items: int = 30, side: int = 91) -> pd.DataFrame:
    shape = side, round(1.2 * side), side
    radius = np.linalg.norm(np.indices(shape).T / shape - 0.5, axis=-1).T
    rows = []
    for voxels, inside in (("all", radius >= 0), ("a quarter, as a brain", radius < 0.39)):
        with TemporaryDirectory() as name:
            write_images(Path(name, "scans"), items, inside)
            for tracking, options in (("off", ["tracking=off"]), ("a new store", [])):
                figures = measured(Path(name), *options)
                rows.append({"varying_voxels": voxels, "tracking": tracking, **figures})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(main(*map(int, sys.argv[1:])).round(2).to_string(index=False))
