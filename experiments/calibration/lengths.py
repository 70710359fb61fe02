"""Does the first half of each real recording foretell the reliability of the whole?

python experiments/calibration/lengths.py DATA

DATA holds `kirby21_mricloud` and `hedge_stroop`. The plan sees only the first halves, and the
measured value is the consistency that `variance` finds for the whole recordings.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import retest
from retest.io import ReadOptions, read_recordings
from retest.io.recordings import Recordings
from retest.reliability import design_study

SCANS = ReadOptions(pattern="visit_{session}/{item}/tc.txt", missing="drop_features", tr=2)
CLEANING = {
    "trend": {"detrend": True},
    "trend, motion, global signal": {
        "detrend": True,
        "confounds": "rp_kirby???_001.txt",
        "global_signal": True,
    },
}
TRIALS = ReadOptions(item="person", session="session", value="time", aggregate="mean")
MEASURES = {
    "congruent time": {"where": ("condition:0",)},
    "incongruent less congruent": {"contrast": "condition:2-0"},
}
HALF_OF_VOLUMES, HALF_OF_TRIALS = 105, 360


def foretold(half: Recordings, whole: Recordings) -> dict[str, float]:
    length = whole.length if whole.unit == "minutes" else round(whole.length)
    plan = design_study(half, n_repeats=[1], **{f"n_{whole.unit}": [length]})
    value, low, high = plan.grid.filter(like="reliability").iloc[0]
    first, measured = (
        retest.variance(each.whole).coefficients.loc["consistency", "value"]
        for each in (half, whole)
    )
    return {"half": first, "predicted": value, "low": low, "high": high, "measured": measured}


def kirby21(data: Path, cleaning: str) -> dict[str, float]:
    folder, options = data / "kirby21_mricloud", replace(SCANS, **CLEANING[cleaning])
    with TemporaryDirectory() as halves:
        for path in [*folder.glob("*/*/tc.txt"), *folder.glob("*/*/rp_kirby???_001.txt")]:
            lines = path.read_text().splitlines()
            if path.name == "tc.txt":
                lines = ["\t".join(line.split("\t")[: 1 + HALF_OF_VOLUMES]) for line in lines]
            else:
                lines = lines[:HALF_OF_VOLUMES]
            copy = halves / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text("\n".join(lines))
        return foretold(read_recordings(halves, options), read_recordings(folder, options))


def stroop(data: Path, measure: str) -> dict[str, float]:
    files = []
    for path in sorted((data / "hedge_stroop/trials").glob("*.csv")):
        person, session = path.stem.split("Stroop")
        own = pd.read_csv(path, usecols=[3, 4, 5], names=["condition", "correct", "time"])
        files.append(own.assign(person=person, session=session))
    trials = pd.concat(files).query("correct == 1 and time > 0.1")
    options = replace(TRIALS, **MEASURES[measure])
    parts = trials[trials.index < HALF_OF_TRIALS], trials
    return foretold(*(read_recordings(part.reset_index(drop=True), options) for part in parts))


if __name__ == "__main__":
    data = Path(sys.argv[1])
    rows = {f"Kirby21: {name}": kirby21(data, name) for name in CLEANING}
    rows |= {f"Stroop: {name}": stroop(data, name) for name in MEASURES}
    print(pd.DataFrame(rows).T.round(3).to_string())
