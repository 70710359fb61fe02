"""The claims of `diff` with a control run. A trial is one file, in every subject of three runs."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from retest.reproducibility.diff import diff_trees

from .claims import REJECTS, Claim, Rate, generator, named, share


class Design(NamedTuple):
    noise: str
    n_subjects: int
    n_controls: int = 0
    """The subjects of the control run, if not all."""
    repeats_b: bool = False


DESIGNS = {
    "200 values, 1 subject": Design("white", 1),
    "200 values, 8 subjects": Design("white", 8),
    "200 values, a control of B in 2 of 8 subjects": Design("white", 8, 2, repeats_b=True),
    "200 values that move as one, 8 subjects": Design("shared", 8),
    "200 values, noise that varies tenfold over 8 subjects": Design("uneven", 8),
    "one noise on SDs that vary, a control in 2 of 8 subjects": Design("added", 8, 2),
    "noise in proportion to SDs that vary, a control in 2 of 8": Design("scaled", 8, 2),
    "one value, 5 subjects": Design("single", 5),
    "a running time beside 3 stable values, 5 subjects": Design("timed", 5),
    "a running time, a control in 1 of 9 subjects": Design("timed", 9, 1),
    "one value, a control in 3 of 9 subjects": Design("single", 9, 3),
    "about 4 of 100 lines, 6 subjects": Design("lines", 6),
}


def write_run(
    path: Path, noise: str, subject: int, change: float, rng: np.random.Generator
) -> None:
    """A change is in SDs of the noise, or for lines a multiple of their number."""
    truth = 100 + 30 * np.sin(np.arange(200) * (subject + 1.5))
    if noise == "lines":
        moved = rng.random(100) < 0.04 * max(change, 1)
        words = ["".join(rng.choice(list("ACGT"), 8)) if m else "N" for m in moved]
        path.with_suffix(".txt").write_text("".join(f"r{i} {w}\n" for i, w in enumerate(words)))
    elif noise == "timed":
        content = {"t": 60 + rng.normal(), "x": truth[1] + change / 1000, "y": 1.5, "z": 2.5}
        path.with_suffix(".json").write_text(json.dumps(content))
    else:
        sd = 0.1 * (10 ** (subject / 7) if noise == "uneven" else 1)
        errors = rng.normal(size=1 if noise in ("shared", "single") else 200)
        gain = (1, 1.3, 0.2, 0.4, 0.7, 2, 3, 5)[subject] if noise in ("added", "scaled") else 1
        values = gain * truth + sd * (errors + change) * (gain if noise == "scaled" else 1)
        np.save(path, values[:1] if noise == "single" else values)


def kinds(name: str, trials: int, change: float) -> np.ndarray:
    design, rng = DESIGNS[name], generator(name, str(change))
    runs = {"a": 0.0, "b": change, "control": change if design.repeats_b else 0.0}
    with TemporaryDirectory() as top:
        for run, shift in runs.items():
            is_partial = run == "control" and design.n_controls
            for subject in range(design.n_controls if is_partial else design.n_subjects):
                (folder := Path(top, run, f"sub-{subject}")).mkdir(parents=True)
                for trial in range(trials):
                    write_run(folder / f"file{trial}", design.noise, subject, shift, rng)
        a, b, control = (Path(top, run) for run in runs)
        changes = diff_trees(a, b, control=control, workers=1).changes
    return np.array(["in doubt" if change.in_doubt else change.kind for change in changes])


def false_changes(design: str, trials: int) -> Rate:
    found = kinds(design, trials, 0)
    return share(found == "changed", f"{np.mean(found == 'in doubt'):.0%} changed, with a doubt")


def missed_changes(design: str, trials: int) -> Rate:
    missed = np.mean(kinds(design, trials // 4, 3) == "noise")
    return share(kinds(design, trials, 10) == "noise", f"{missed:.0%} of changes of 3 SDs")


_VERDICTS = (
    *named("diff", "*.kind n_files_changed n_files_noise n_condition_groups *.first_changed"),
    *named("diff", "files.groups conditions.group"),
    *named("reproduce", "*.kind n_files_changed n_files_noise *.first_changed"),
)
_QUICK = (
    "200 values, a control of B in 2 of 8 subjects",
    "a running time beside 3 stable values, 5 subjects",
)
CLAIMS = (
    Claim(
        "A file that differs by noise alone is called changed, and no doubt is stated",
        _VERDICTS,
        REJECTS,
        tuple(DESIGNS),
        false_changes,
        quick_trials=12,
        quick_designs=_QUICK,
    ),
    Claim(
        "A change of 10 SDs of the noise is called noise",
        _VERDICTS,
        REJECTS,
        tuple(DESIGNS),
        missed_changes,
        quick_trials=8,
        quick_designs=_QUICK,
    ),
)
DESCRIPTIVE = (
    *named("diff", "control maps subjects.lacking conditions.condition pairs.*"),
    *named("diff.files", "file n_differing size scale between_subjects glimpse pair"),
    *named("diff.differences", "size scale as_bytes glimpse"),
    *named("snapshot", "n_* folders is_file settings.* formats.* manifest.*"),
)
