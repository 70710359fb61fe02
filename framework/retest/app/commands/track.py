"""Usage: retest track [FOLDER ...] [tracking.uri=URI] [tracking.experiment=NAME]

Log saved results in MLflow: those in each folder or under it (default: retest-runs).
Results that are there already are not logged twice.

Example:
  retest track retest-runs tracking.uri=http://localhost:5000
"""

import os
from collections.abc import Iterator
from pathlib import Path

from retest.app import console
from retest.app.config import hydra_session, run_config
from retest.app.sweep import JOBS
from retest.app.tracking import brief
from retest.app.tracking.mirror import mirror
from retest.app.tracking.store import opened, store_name
from retest.errors import InputError
from retest.io.records import RESULT
from retest.io.walking import RUNS_FOLDER
from retest.text import count


def main(arguments: list[str]) -> int:
    settings = dict(word.split("=", 1) for word in arguments if _is_setting(word))
    roots = [Path(word) for word in arguments if not _is_setting(word)] or [Path(RUNS_FOLDER)]
    folders = []
    for root in roots:
        if not (found := list(_results_under(root))):
            raise InputError(f"{root} holds no result. An unfinished sweep needs resuming first.")
        folders += found
    with hydra_session():
        tracking = run_config(settings, []).tracking
    try:
        with opened(tracking) as store:
            added = sum(mirror(store, folder) for folder in folders)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Tracking in {store_name(tracking)} failed ({brief(error)}).") from None
    console.say(
        f"{count(len(folders), 'result')} in {store_name(tracking)}; {count(added, 'run')} added."
    )
    return 0


def _is_setting(word: str) -> bool:
    return word.startswith(("tracking.uri=", "tracking.experiment="))


def _results_under(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        skipped = (JOBS, "earlier", "mlflow-artifacts", "mlartifacts")
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in skipped)
        if RESULT in names:
            yield Path(folder)
