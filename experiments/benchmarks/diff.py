"""`retest diff` against `sha256sum` over both trees, with the files in the page cache.

    python experiments/benchmarks/diff.py [--scale 1]

Needs about 4.5 GB under the temporary folder. Each time is the best of two. The command is timed
whole, start-up included: once bare, and once with its report and MLflow record, as by default.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np

DIFF = [sys.executable, "-m", "retest", "diff", "a", "b"]
BARE = [*DIFF, "tracking=off", "report=false"]
SHA256SUM = ["find", "a", "b", "-type", "f", "-exec", "sha256sum", "{}", "+"]
RNG = np.random.default_rng(0)


def write_image(path: Path, megabytes: float, last: float = 0) -> None:
    """Written a slice at a time. The voxels are noise, which gzip hardly shrinks."""
    plane = np.random.default_rng(0).normal(size=(500, 500)).astype("f4")
    header = nib.Nifti1Header()
    header.set_data_shape((*plane.shape, planes := max(2, round(megabytes))))
    header["vox_offset"] = 352
    pack = (lambda data: gzip.compress(data, 1)) if path.suffix == ".gz" else bytes
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(pack(header.binaryblock + bytes(4)))
        file.writelines([pack(plane.tobytes())] * (planes - 1))
        plane[-1, -1] = last
        file.write(pack(plane.tobytes()))


def large(name: str, megabytes: float) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        for side in "ab":
            for subject in range(4):
                write_image(folder / side / f"sub-{subject}" / name, megabytes)

    return make


def small(n_files: int) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        for subject in range(100):
            own = folder / "a" / f"sub-{subject:03}"
            own.mkdir(parents=True)
            for file in range(max(1, n_files // 100)):
                (own / f"{own.name}_step{file}.txt").write_text(RNG.bytes(1024).hex())
        shutil.copytree(folder / "a", folder / "b")

    return make


def measure(command: list[str], folder: Path, repeats: int, status: int = 0) -> tuple[float, float]:
    """The best seconds, and the peak megabytes of the largest process."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            _, ended, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - started)
        if os.waitstatus_to_exitcode(ended) != status:
            raise RuntimeError(f"{command} did not end with status {status}.")
    return min(times), usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    megabytes, n_files = 500 * options.scale, round(100_000 * options.scale)
    cases = {
        f"4 identical .nii of {megabytes:g} MB": large("t.nii", megabytes),
        f"4 identical .nii.gz of {megabytes:g} MB": large("t.nii.gz", megabytes),
        f"{n_files:,} identical files of 2 kB": small(n_files),
    }
    print(
        f"{'each tree holds':<36}{'sha256sum':>10}{'bare':>8}{'ratio':>7}{'default':>9}{'ratio':>7}"
    )
    for case, make in cases.items():
        with TemporaryDirectory() as name:
            make(folder := Path(name))
            peer, bare, whole = (
                measure(c, folder, options.repeats)[0] for c in (SHA256SUM, BARE, DIFF)
            )
        ours = f"{bare:>7.2f}s{bare / peer:>7.2f}{whole:>8.2f}s{whole / peer:>7.2f}"
        print(f"{case:<36}{peer:>9.2f}s{ours}", flush=True)
    for size in (megabytes / 50, megabytes):
        with TemporaryDirectory() as name:
            for last, side in enumerate("ab"):
                for subject in range(2):
                    write_image(Path(name, side, f"s{subject}", "t.nii"), size, last + 3 * subject)
            peak = measure([*BARE, "workers=1"], Path(name), 1, status=1)[1]
        print(f"peak memory on an image of {size:g} MB whose last voxel differs: {peak:.0f} MB")


if __name__ == "__main__":
    main()
