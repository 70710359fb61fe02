"""Runs: several measurements of an item in one session. They are not retests."""

import re
from dataclasses import replace

import numpy as np

from retest.data.design import encode, joint_codes
from retest.data.measurements import Measurements
from retest.data.names import named_like
from retest.utils.text import natural_order

ONE_SESSION = (
    "Each item has one session, so its runs were taken as the repeats. Runs share their session's "
    "state: this is reliability within a session, which overstates that between sessions."
)
RUN = re.compile(r"run(id|no|nr|num|number|index|code|name|label)?")
_VISIT = re.compile(r"(ses|sess|session|visit)(id|no|nr|num|number|index|code|name|label)?")
_PART_OF_A_SESSION = re.compile(
    r"(block|trial|rep|repeat|repetition|replicate|scan|recording|acq|dir)(id|no|nr|num|number)?"
)


def session_and_run(name: str) -> tuple[str, str]:
    """'visit+run' as ('visit', 'run'). Runs are named so, or follow a part named like a visit."""
    parts = name.split("+")
    runs = named_like(parts, RUN) or named_like(parts, _PART_OF_A_SESSION)[-1:]
    if not runs and (visits := named_like(parts, _VISIT)):
        runs = parts[parts.index(visits[-1]) + 1 :]
    sessions = [part for part in parts if part not in runs]
    return ("+".join(sessions), "+".join(runs)) if sessions else (name, "")


def with_repeats(data: Measurements) -> Measurements:
    """As they are, unless no item has a second session. Then the runs are all there is."""
    if data.runs is None:
        return data
    if data.sessions is not None:
        n_items = len(encode(data.items)[1])
        if joint_codes(data.items, data.sessions).max() >= n_items:
            return data
    return replace(data, sessions=data.runs, runs=None).noted(ONE_SESSION)


def repeat_names(data: Measurements) -> np.ndarray | None:
    """What tells an item's measurements apart: the session, with the run if there is one."""
    if data.runs is None or data.sessions is None:
        return data.runs if data.sessions is None else data.sessions
    pairs = zip(data.sessions, data.runs, strict=True)
    return np.array([f"{session}, run {run}" for session, run in pairs], object)


def label_ranks(data: Measurements) -> np.ndarray:
    """Each row's place in the order of item, session and run, whatever the order of the rows."""
    keys = []
    for labels in (data.runs, data.sessions, data.items):
        if labels is not None:
            names, codes = np.unique(labels, return_inverse=True)
            order = sorted(range(len(names)), key=lambda code: natural_order(str(names[code])))
            keys.append(np.argsort(order)[codes])
    return np.argsort(np.lexsort(keys))


def first_runs(data: Measurements) -> Measurements:
    """The first run of each session, for what can only take measurements that are all retests."""
    if data.runs is None:
        return data
    order = np.argsort(label_ranks(data))
    first = np.unique(joint_codes(data.items, data.sessions)[order], return_index=True)[1]
    kept = replace(data.take(np.sort(order[first])), runs=None)
    if len(first) == len(order):
        return kept
    return kept.noted(
        f"Runs of one session are not retests, so only the first run of each session was used: "
        f"{len(first):,} of {len(order):,} measurements. A repeat means a new session."
    )
