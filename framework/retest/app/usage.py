"""`retest --help`, which answers without loading NumPy or a task."""

import json
import os
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path

from platformdirs import user_cache_path

from retest.app.commands import COMMANDS
from retest.app.runner.sources import code_hash
from retest.utils.atomic import atomically

BUILT_IN = {
    "demo": "Run both main jobs on simulated data.",
    "score": "How well do these measurements tell items apart?",
    "rank": "Which pipeline is the most reliable, and which are tied with it?",
    "search": "Which pipeline is the most reliable, from a fraction of the runs?",
    "variance": "Where does the error come from: session, run, scanner or rater?",
    "power": "How many subjects and repeats does a study need?",
    "simulate": "How does a statistic behave as noise grows?",
    "effect": "Do more reliable pipelines say more about a phenotype?",
    "evaluate": "How well could part of a finished matrix predict the rest?",
    "diff": "What changed between output trees, where did it start, and does it matter?",
    "snapshot": "Save a small manifest of a tree, to compare with later or elsewhere.",
    "reproduce": "What changes between two conditions, from a fraction of the runs?",
    "plan": "How far should each subject be run, within a budget?",
    "execute": "Run a plan under both conditions.",
    "predict": "Fill in the cells that were not computed.",
}


def usage() -> str:
    def listed(summaries: dict[str, str]) -> str:
        return "\n".join(f"  {name:<11} {summary}" for name, summary in summaries.items())

    return (
        "Usage: retest TASK [INPUT ...] [key=value ...] [-m]\n\n"
        f"Tasks:\n{listed(BUILT_IN | _added_tasks())}\n\nOther commands:\n{listed(COMMANDS)}\n\n"
        "Start with `retest demo`. `retest TASK --help` shows a task's options and an example."
    )


def _added_tasks() -> dict[str, str]:
    """Those of other packages, which are loaded again only when their code has changed."""
    installed = entry_points()
    plugins = [*installed.select(group="retest"), *installed.select(group="retest.tasks")]
    packages = {p.module.partition(".")[0] for p in plugins} - {"retest", "retest_plugins"}
    if not packages:
        return {}
    folder = Path(os.environ.get("RETEST_CACHE") or user_cache_path("retest"))
    cached = folder / f"tasks-{code_hash(packages)}.json"
    with suppress(OSError, ValueError):
        return json.loads(cached.read_bytes())
    from retest.registry import TASKS, registry

    registry().load(TASKS)
    entries = [entry for entry in registry().entries("task") if entry.package != "retest"]
    found = {entry.component.name: entry.summary for entry in entries}
    if not registry().broken:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with atomically(cached) as partial:
                partial.write_text(json.dumps(found))
    return found
