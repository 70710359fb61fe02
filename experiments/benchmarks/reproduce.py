"""The elapsed time of `retest reproduce ratio=0.3` against a full run, and whether its ranges hold.

    python experiments/benchmarks/reproduce.py [--subjects 20] [--first-steps 0.5]

The pipeline mostly sleeps: ten steps take 10 s a subject, under both conditions together. From the
fourth file on it changes for 3 subjects in 10, and from the eighth for all. The command runs as a
user's would, with its report and MLflow. Quick first steps make it stop runs early.
"""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

PIPELINE = """
subject=$1 out=$2 condition=$3 first=$4 later=$5
mkdir -p "$out"
for step in 1 2 3 4 5 6 7 8 9 10; do
  if [ $step -le 2 ]; then sleep "$first"; else sleep "$later"; fi
  start=8
  if [ $((${subject#sub-} % 10)) -lt 3 ]; then start=4; fi
  value=1.5
  if [ "$condition" = new ] && [ $step -ge $start ]; then value=2.5; fi
  echo $value > "$out/step$step.txt"
done
"""
SECONDS = 5
CONDITIONS = ("old", "new")


def timed(commands: list[list[str]]) -> float:
    started = time.monotonic()
    for command in commands:
        subprocess.run(command, check=True)
    return time.monotonic() - started


def measure(n_subjects: int, first_steps: float) -> None:
    subjects = [f"sub-{number}" for number in range(1, n_subjects + 1)]
    Path("subjects.txt").write_text("\n".join(subjects))
    Path("run.sh").write_text(PIPELINE)
    pauses = [str(first_steps), str((SECONDS - 2 * first_steps) / 8)]
    options = ["subjects=subjects.txt", "ratio=0.3", "out=study", "conditions=[old,new]"]
    command = ["sh", "run.sh", "{subject}", "{out}", "{condition}", *pauses]
    ours = timed([[sys.executable, "-m", "retest", "reproduce", *options, "--", *command]])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    full = timed(
        [["sh", "run.sh", s, f"{c}/{s}", c, *pauses] for s in subjects for c in CONDITIONS]
    )

    files, held = pd.read_csv("study/files.csv"), 0
    for file in files.itertuples():
        pairs = ([Path(c, s, file.file).read_text() for c in CONDITIONS] for s in subjects)
        held += file.changed_low <= sum(old != new for old, new in pairs) <= file.changed_high
    found = json.loads(Path("study/result.json").read_text())
    print(f"\nreproduce {ours:.0f} s, full run {full:.0f} s: {ours / full:.0%}")
    print(f"its CPU time {usage.ru_utime + usage.ru_stime:.0f} s")
    print(f"in the pipeline {found['seconds_spent'] / full:.0%}, said {found['share_of_time']:.0%}")
    print(f"{held} of {len(files)} ranges hold the truth")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--subjects", type=int, default=20)
    parser.add_argument("--first-steps", type=float, default=0.5, help="seconds of each of two")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        measure(arguments.subjects, arguments.first_steps)
