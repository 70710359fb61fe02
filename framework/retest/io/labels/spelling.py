"""Labels that differ between inputs only by leading zeros or letter case."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from retest.data.measurements import Measurements
from retest.errors import InputError
from retest.io.labels.joining import loose_id
from retest.utils.text import listing


def spelled_alike(pipelines: Mapping[str, Measurements], loose: bool) -> dict[str, Measurements]:
    """Labels that pipelines spell differently are refused, or if `loose` get the first."""
    spelled = dict(pipelines)
    for role in ("items", "sessions", "ids"):
        columns = {name: getattr(data, role) for name, data in spelled.items()}
        own = {
            name: sorted(set(map(str, column)))
            for name, column in columns.items()
            if column is not None
        }
        spellings: dict[str, dict[str, list[str]]] = {}
        for name, labels in own.items():
            for label in labels:
                spellings.setdefault(loose_id(label), {}).setdefault(name, []).append(label)
        renamed: dict[str, str] = {}
        for found in spellings.values():
            # Two spellings within one pipeline are two labels.
            if all(len(labels) == 1 for labels in found.values()):
                first, *others = (labels[0] for labels in found.values())
                renamed |= {other: first for other in others if other != first}
        if renamed and not loose:
            raise InputError(
                f"The pipelines' {role} differ only by leading zeros or letter case, as in "
                f"{listing(next(iter(renamed.items())))}. Spell them alike, or add loose_ids=true."
            )
        for name in own if renamed else ():
            column: Any = np.array([renamed.get(str(label), str(label)) for label in columns[name]])
            spelled[name] = replace(spelled[name], **{role: column})
    return spelled
