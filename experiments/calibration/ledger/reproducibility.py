"""The claims of `diff`, `execute`, `plan`, `predict` and `evaluate`."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import retest
from retest.reproducibility.diff import diff_trees
from retest.reproducibility.verdicts import predict_files

from .claims import HOLDS, Claim, Limit, Rate, generator, named, share
from .matrices import DESIGNS, planners, studies

NEVER_WRONG = Limit("never wrong", high=0)
WITHIN_TWOFOLD = Limit("from 0.5 to 2", low=0.5, high=2, is_share=False)
CALIBRATED = Limit("at most 0.1", high=0.1, is_share=False)

_BINS = (0.01, 0.05, 0.15, 0.35, 0.5, 0.65, 0.85, 0.95, 0.99)
_MODELLED = [f"{design}: {sampler}" for design in DESIGNS for sampler in ("rfnu", "adaptive")]
_RARE, _ERRATIC = "a change in 2 of 20 subjects", "an erratic minority"


@cache
def verdict_trials(design: str, planner: str, trials: int) -> pd.DataFrame:
    """A row per study. Ranges are scored on the files that vary, since others cannot fail."""
    rows = []
    for truth, known in studies(design, planner, trials):
        files = predict_files(known, factorizer="dummy").files()
        differing, n_subjects = truth.sum(axis=1), truth.shape[1]
        low, high, verdict = files["differing_low"], files["differing_high"], files["verdict"]
        varies = (differing > 0) & (differing < n_subjects)
        seen = np.nansum(known.values, axis=1)
        true_of = {
            "reproducible": differing == 0,
            "no_difference_seen": seen == 0,
            "not_reproducible": (seen > 0) & ~(known.values == 0).any(axis=1),
            "depends_on_subject": varies,
        }
        rows.append(
            {
                "holds": ((low <= differing) & (differing <= high))[varies].mean(),
                "width": (high - low).mean() / n_subjects,
                "unobserved": np.isnan(known.values).mean(),
                "wrong": any((~true[verdict == word]).any() for word, true in true_of.items()),
            }
        )
    return pd.DataFrame(rows, dtype=float)


def ranges(design: str, trials: int) -> Rate:
    found = {planner: verdict_trials(design, planner, trials) for planner in planners(design)}
    worst = min(found, key=lambda planner: found[planner]["holds"].mean())
    rfnu, adaptive = found["rfnu"].mean(), found["adaptive"].mean()
    beside = (
        f"worst sampler: {worst}; width {rfnu['width']:.0%} of the subjects with rfnu and "
        f"{adaptive['width']:.0%} with adaptive, of {rfnu['unobserved']:.0%} unseen"
    )
    return share(found[worst]["holds"].to_numpy(), beside)


def verdicts(design: str, trials: int) -> Rate:
    wrong = [verdict_trials(design, planner, trials)["wrong"] for planner in planners(design)]
    return share(np.max(wrong, axis=0), "under any sampler")


@cache
def forecast_trials(setting: str, trials: int) -> tuple[np.ndarray, np.ndarray]:
    """For each study: its errors and expected errors; and by bin, its cells, Σp and differences."""
    errors, bins = [], []
    for truth, known in studies(*setting.split(": "), trials):
        hidden = np.isnan(known.values)
        found = retest.evaluate(truth, mask=~hidden)
        errors.append((found.errors, found.expected_errors))
        chances = found.predicted[hidden]
        places = np.digitize(chances, _BINS)
        sums = (None, chances, truth[hidden])
        bins.append([np.bincount(places, weights, len(_BINS) + 1) for weights in sums])
    return np.array(errors), np.array(bins)


def expected_errors(setting: str, trials: int) -> Rate:
    true, expected = forecast_trials(setting, trials)[0].T
    ratio = expected.mean() / true.mean()
    error = np.std(expected - ratio * true, ddof=1) / true.mean() / np.sqrt(trials)
    return Rate(ratio, trials, f"{expected.mean():.0f} expected, {true.mean():.0f} made", error)


def probabilities(setting: str, trials: int) -> Rate:
    bins = forecast_trials(setting, trials)[1]
    cells, given, differing = bins.sum(axis=0)
    gap = np.abs(given - differing).sum() / cells.sum()
    error = np.std(bins[:, 1] - bins[:, 2], axis=0, ddof=1).sum() * np.sqrt(trials) / cells.sum()
    doubtful = _BINS.index(0.35)
    n = max(cells[doubtful], 1)
    beside = f"cells given {given[doubtful] / n:.2f} differ in {differing[doubtful] / n:.0%}"
    return Rate(gap, trials, beside, error)


def compared_bytes(design: str, trials: int) -> Rate:
    """Files full of line ends and end-of-file marks. In half of the pairs, one byte is changed."""
    rng = generator(design)
    changed = rng.random(trials) < 0.5
    with TemporaryDirectory() as name:
        for trial, change in enumerate(changed):
            content = rng.choice(
                np.frombuffer(b"\r\n\x1a\0a", np.uint8), int(2 ** rng.uniform(0, 19))
            )
            for side in "ab":
                Path(name, side, f"s{trial}").mkdir(parents=True)
                Path(name, side, f"s{trial}", "file").write_bytes(content.tobytes())
                content[rng.integers(len(content))] ^= 7 * int(change)
        found = diff_trees(Path(name, "a"), Path(name, "b"), workers=1).matrix
    return share(found.values[0] != changed)


# Each file is first written wrong and closed. The first is mended only three steps later.
_REWRITING = """
for step in 1 2 3 4 5 6; do
  echo "draft $3" > "$2/f$step"
  sleep 0.0$((($1 + step) % 3 + 1))
  if [ $((($1 + step) % 4)) = 0 ]; then echo "$3"; else echo same; fi > "$2/f$step"
  if [ $step = 1 ]; then echo "draft $3" > "$2/f1"; fi
  if [ $step = 4 ]; then echo same > "$2/f1"; fi
done
"""


def stopped_runs(design: str, trials: int) -> Rate:
    """A trial is a subject that is stopped at a random file, after two pilots."""
    from retest.reproducibility.execute import Pipeline, Target, execute_plan

    lengths = [None, None, *generator(design).integers(1, 6, trials).tolist()]
    command = ["sh", "-c", _REWRITING, "sh", "{subject}", "{out}", "{condition}"]
    plan = [Target(str(10 + number), length) for number, length in enumerate(lengths)]
    with TemporaryDirectory() as name:
        matrix = execute_plan(plan, Pipeline(command), name).matrix
    steps = np.array([int(file[1:]) for file in matrix.files])[:, None]
    truth = ((steps + np.array(matrix.subjects, int)) % 4 == 0) & (steps > 1)
    observed = ~np.isnan(matrix.values)
    wrong = (observed & (matrix.values != truth)).any(axis=0)
    return share(wrong[2:], f"{observed[:, 2:].mean():.0%} of the cells observed")


CLAIMS = (
    Claim(
        "The range holds the number of subjects that differ",
        ("predict.verdicts.differing_*", "predict.overview.subjects_differing"),
        HOLDS,
        tuple(DESIGNS),
        ranges,
        quick_trials=6,
        quick_designs=(_ERRATIC,),
    ),
    Claim(
        "Some file's verdict is false",
        (
            "predict.*.verdict",
            "reproduce.verdicts.verdict",
            "predict.n_reproducible",
            "predict.n_no_difference_seen",
            "predict.n_not_reproducible",
            "predict.n_depends_on_subject",
        ),
        NEVER_WRONG,
        tuple(DESIGNS),
        verdicts,
        quick_trials=6,
        quick_designs=(_RARE,),
    ),
    Claim(
        "Mean expected errors over mean errors",
        (
            "predict.expected_errors",
            "predict.*.expected_errors",
            "reproduce.*expected_errors",
            "evaluate.expected_errors",
            "evaluate.*.expected_errors",
        ),
        WITHIN_TWOFOLD,
        (*_MODELLED, f"{_RARE}: plan"),
        expected_errors,
        quick_trials=20,
        quick_designs=(f"{_RARE}: rfnu", f"{_RARE}: adaptive"),
    ),
    Claim(
        "Mean gap between a cell's probability and how often such cells differ",
        ("predict.matrix.*", "predict.probabilities.*", "reproduce.matrix.*"),
        CALIBRATED,
        _MODELLED,
        probabilities,
        quick_trials=20,
        quick_designs=(f"{_RARE}: rfnu", f"{_RARE}: adaptive"),
    ),
    Claim(
        "A pair of files is called the same or different wrongly",
        ("diff.matrix.*", "diff.differences.state"),
        NEVER_WRONG,
        ("one byte changed in up to 512 kB",),
        compared_bytes,
    ),
    Claim(
        "A stopped run gives a cell that a whole run would not",
        ("execute.matrix.*", "execute.differences.state", "reproduce.differences.state"),
        NEVER_WRONG,
        ("files that are closed and rewritten",),
        stopped_runs,
        quick_trials=2,
    ),
)

_SUBJECTS = "subject group first_divergence same different not_compared"
_DIFFERENCES = "file subject reason n_different n_values max_abs comparator"
_MEASURES = "*accuracy* sensitivity specificity errors *rmse* ratio"
DESCRIPTIVE = (
    *named("diff", "n_* share_different conditions level measure ignored order groups.*"),
    *named("diff.subjects", _SUBJECTS),
    *named("diff.differences", _DIFFERENCES),
    *named("execute", "n_* share_* *seconds_* resumable conditions ignored"),
    *named("execute", "outcomes.* runs.* costs.*"),
    *named("execute.subjects", _SUBJECTS),
    *named("execute.differences", _DIFFERENCES),
    *named("plan", "n_* share_of_cost ratio plan.* files.file"),
    *named("predict", "n_observed n_predicted n_fallback n_unknown n_files n_subjects"),
    *named("predict", "observed.* sources.*"),
    *named("predict.overview", "n_files subjects_observed files"),
    *named("predict.subjects", f"{_SUBJECTS} source files_done"),
    *named("predict.verdicts", "file observed observed_different not_compared"),
    *named("predict.verdicts", "predicted predicted_different"),
    *named("evaluate", f"{_MEASURES} n_* repetitions"),
    *named("evaluate.*", f"{_MEASURES} sampler factorizer repetition sd"),
)
