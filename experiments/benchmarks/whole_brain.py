"""`score statistic=icc` on whole-brain images, with its report, against loading them.

python experiments/benchmarks/whole_brain.py [ITEMS [SIDE]]
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel
import numpy as np
import pandas as pd


def write_images(folder: Path, items: int, shape: tuple[int, ...]) -> None:
    """Two scans of each item. Every voxel varies, so none can be skipped."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for item in range(items):
        signal = rng.standard_normal(shape, np.float32)
        for session in (1, 2):
            values = 100 + signal + rng.standard_normal(shape, np.float32)
            image = nibabel.Nifti1Image(values, np.diag([-2, 2, 2, 1]))
            image.to_filename(folder / f"sub-{item:03}_ses-{session}.nii.gz")


def main(items: int = 30, side: int = 91) -> pd.DataFrame:
    with TemporaryDirectory() as name:
        scans, out = Path(name, "scans"), Path(name, "out")
        write_images(scans, items, (side, round(1.2 * side), side))
        start = time.process_time()
        for path in scans.iterdir():
            nibabel.Nifti1Image.from_filename(path).get_fdata()
        loading = time.process_time() - start
        command = ["retest", "score", str(scans), "statistic=icc", "tracking=off", f"out={out}"]
        subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        row = {
            "loading_seconds": loading,
            "times_loading": (used.ru_utime + used.ru_stime) / loading,
            "memory_gb": used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024),
            "results_mb": sum(path.stat().st_size for path in out.rglob("*")) / 1e6,
        }
    return pd.DataFrame([row])


if __name__ == "__main__":
    print(main(*map(int, sys.argv[1:])).round(2).to_string(index=False))
