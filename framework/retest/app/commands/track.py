"""Usage: retest track [FOLDER ...] [tracking.uri=URI] [tracking.experiment=NAME]

Log saved results in MLflow: those in each folder or under it (default: retest-runs).
Each goes to the experiment that it was run for. Results that are there are not logged twice.

Example:
  retest track retest-runs tracking.uri=http://localhost:5000
"""

import os
from collections.abc import Iterator
from pathlib import Path

from retest.app import console
from retest.app.runner.folders import EARLIER, JOBS
from retest.app.tracking.mirror import experiment_holding, mirror
from retest.app.tracking.settings import DEFAULT_EXPERIMENT, Tracking
from retest.app.tracking.store import Store, opened
from retest.errors import InputError
from retest.io.records import RESULT, read_record
from retest.io.walking import RUNS_FOLDER
from retest.utils.text import count


def main(arguments: list[str]) -> int:
    settings = dict(word.split("=", 1) for word in arguments if _is_setting(word))
    roots = [Path(word) for word in arguments if not _is_setting(word)] or [Path(RUNS_FOLDER)]
    folders = []
    for root in roots:
        if not (found := list(_results_under(root))):
            raise InputError(f"{root} holds no result. An unfinished sweep needs resuming first.")
        folders += found
    tracking, added = Tracking.typed(settings), 0
    with opened(tracking) as store:
        for folder in folders:
            if "tracking.experiment" in settings:
                experiment = store.experiment(tracking.experiment)
            else:
                experiment = _own_experiment(store, folder, tracking.experiment)
            added += mirror(store.client, experiment, folder)
    console.say(
        f"{count(len(folders), 'result')} in {tracking.store}; {count(added, 'run')} added."
    )
    return 0


def _own_experiment(store: Store, folder: Path, usual: str) -> str:
    """The one that a result names, or else the environment does, or else that already holds it."""
    record = read_record(folder, tables=False)
    name = record.provenance.get("tracking", {}).get("experiment", usual)
    holding = name == DEFAULT_EXPERIMENT and experiment_holding(store.client, record)
    return holding or store.experiment(name)


def _is_setting(word: str) -> bool:
    return word.startswith(("tracking.uri=", "tracking.experiment="))


def _results_under(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        skipped = (JOBS, EARLIER, "mlflow-artifacts", "mlartifacts")
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in skipped)
        if RESULT in names:
            yield Path(folder)
