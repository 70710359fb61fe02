"""From a pipeline and its subjects to a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from retest.data.file_matrix import CellState
from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.rounds import Launch
from retest.reproducibility.predict.ranges import differing_range
from retest.reproducibility.reproduce.aim import Aim
from retest.reproducibility.reproduce.changes import weigh
from retest.reproducibility.reproduce.loop import Loop
from retest.reproducibility.reproduce.progress import Progress
from retest.reproducibility.reproduce.runner import StudyRunner
from retest.reproducibility.verdicts import predict_files
from retest.results.reproduce import Goal, Outcome, Reproduction
from retest.results.tree_diff import TreeDiff


def reproduce(
    subjects: Sequence[str],
    pipeline: Pipeline,
    folder: str | PathLike[str],
    aim: Aim,
    comparison: Comparison | None = None,
    *,
    control: bool = True,
    pilots: int = 5,
    launch: Launch = map,
    rng: int = 0,
) -> Reproduction:
    """Run a pipeline under two conditions until an aim is reached, or carry on in `folder`.

    Parameters
    ----------
    subjects, pipeline, comparison
        All the subjects, the command to run, and what counts as a difference.
    aim
        A budget, `Aim(ratio=0.3)`, a goal, `Aim(detect=0.1)`, or both.
    control
        Whether some subjects that show a change run once more, to tell noise from change.
    pilots, launch, rng
        The most subjects in the pilot, a `map` that runs subjects, and the seed of their draw.

    Returns
    -------
    Reproduction
        `.files()` has each file's kind, size and range, and `.ending` says why it stopped.

    Examples
    --------
    >>> pipeline = Pipeline(["sh", "-c", "echo {condition} > {out}/result.txt"])
    >>> found = reproduce(["sub-1", "sub-2"], pipeline, "study", Aim(detect=1))
    >>> found.ending, found.files()[["kind", "observed"]].values.tolist()
    ('goal', [['changed', 1]])
    """
    subjects = list(subjects)
    if not subjects or len(set(subjects)) < len(subjects):
        raise InputError("Give one subject or more, and each of them once.")
    control = control and not pipeline.same_twice
    loop = Loop(subjects, aim, control, pilots, pipeline.resumable, rng)
    root = Path(folder).absolute()
    runner = StudyRunner.open(root, subjects, pipeline, comparison or Comparison(), launch)
    progress, ending = loop.run(runner)

    outcome, controls = None, runner.controls()
    if np.any(progress.known.states != CellState.NOT_COMPUTED):
        outcome = _outcome(progress, weigh(runner.study, runner.execution, controls), rng)
    goal = None
    if aim.detect:
        sizes = aim.n_affected(len(subjects)), aim.n_needed(len(subjects))
        goal = Goal(aim.detect, aim.confidence, *sizes)
    return Reproduction(
        replace(runner.execution, runs=runner.runs()),
        outcome,
        runner.rounds(),
        ending,
        aim.ratio,
        goal,
        len(progress.whole),
        [state.subject for state in controls] if control or controls else None,
        runner.failed_controls,
    )


def _outcome(progress: Progress, diff: TreeDiff, rng: int) -> Outcome:
    """In the ranges, a failed subject and a change that may yet be noise count either way."""
    known, doubtful = progress.known, progress.with_failed_in_doubt()
    low, high = differing_range(doubtful)
    verdicts = replace(predict_files(known, rng=rng), differing_low=low, differing_high=high)
    changed = (diff.kinds == "changed") & (known.states != CellState.UNREADABLE)
    sure = changed.copy()
    for (file, subject, _), cell in zip(diff.details, diff.judged, strict=True):
        if cell.in_doubt:
            sure[known.files.index(file), known.subjects.index(subject)] = False
    fewest, most = differing_range(doubtful, sure)[0], differing_range(doubtful, changed)[1]
    return Outcome(diff, verdicts, changed, fewest, most)
