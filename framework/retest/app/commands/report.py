"""Usage: retest report FOLDER ...

Rebuild report.html and the figures from the results saved in a folder. No data are needed.
A sweep's jobs are folders too, under jobs/.

Example:
  retest report retest-runs/2026-01-05_093000-score
"""

from pathlib import Path

from retest.app import console
from retest.app.reporting import draw
from retest.errors import InputError


def main(arguments: list[str]) -> int:
    if not arguments:
        raise InputError("Name the result folder: retest report FOLDER.")
    for folder in arguments:
        console.say(f"Report: {draw(Path(folder))}")
    return 0
