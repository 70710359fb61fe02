"""`retest diff` against diffoscope, on the outputs of the genomics and imaging pipelines.

    python experiments/benchmarks/diff_pipelines.py [small] [large] [--keep FOLDER]

Needs diffoscope, bwa, samtools and bcftools. Times are CPU seconds of the whole command and its
children. retest runs on one core, without MLflow or the report, as diffoscope writes plain text.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

EXPERIMENTS = Path(__file__).resolve().parents[1]
RETEST = [sys.executable, "-m", "retest", "diff", "tracking=off", "report=false", "workers=1"]
DIFFOSCOPE = ["diffoscope", "--exclude-directory-metadata=recursive", "--text", os.devnull]
PAIRS = {
    "genomics, run twice": ("genomics/first", "genomics/again"),
    "genomics, a raised mapping quality": ("genomics/first", "genomics/raised"),
    "imaging, two BLAS kernels": ("imaging/Haswell", "imaging/Nehalem"),
}


class Size(NamedTuple):
    samples: int
    read_pairs: int
    subjects: int
    zoom: int


SIZES = {"small": Size(20, 1500, 8, 1), "large": Size(3, 50_000, 8, 2)}


def make_trees(folder: Path, size: Size) -> None:
    genomics, inputs = EXPERIMENTS / "genomics_pipeline", folder / "inputs"
    simulate = [sys.executable, genomics / "simulate.py", inputs, f"--samples={size.samples}"]
    simulate.append(f"--pairs={size.read_pairs}")
    subprocess.run(simulate, check=True, capture_output=True)
    for run, quality in (("first", "0"), ("again", "0"), ("raised", "20")):
        for reads in sorted(inputs.glob("*_1.fq")):
            sample = reads.name.removesuffix("_1.fq")
            out = folder / "genomics" / run / sample
            command = ["bash", genomics / "pipeline.sh", inputs, sample, out, quality]
            subprocess.run(command, check=True, capture_output=True)
    subjects = [f"sub-{number:02}" for number in range(1, size.subjects + 1)]
    for kernel in ("Haswell", "Nehalem"):
        script, out = EXPERIMENTS / "imaging_pipeline/functional.py", folder / "imaging" / kernel
        environment = os.environ | {"OPENBLAS_CORETYPE": kernel, "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, script, out, *subjects, f"--zoom={size.zoom}"]
        subprocess.run(command, check=True, env=environment)


def cpu_seconds(command: list[str], folder: Path) -> float:
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) not in (0, 1):
        raise RuntimeError(f"{command} failed.")
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES))
    parser.add_argument("--keep", type=Path, help="keep the trees here, or reuse those that are")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        for side in "ab":
            Path(name, side).write_text("")
        start_up = cpu_seconds([*RETEST, "a", "b"], Path(name))
        print(f"retest takes {start_up:.2f} s on two empty files.")
        for size in options.sizes:
            folder = (options.keep or Path(name)).resolve() / size
            if not (folder / "imaging").exists():
                make_trees(folder, SIZES[size])
            print(f"{size:<36}{'diffoscope':>11}{'retest':>9}{'times as fast':>15}")
            for case, trees in PAIRS.items():
                peer, ours = (cpu_seconds([*tool, *trees], folder) for tool in (DIFFOSCOPE, RETEST))
                print(f"{case:<36}{peer:>10.2f}s{ours:>8.2f}s{peer / ours:>15.1f}", flush=True)


if __name__ == "__main__":
    main()
