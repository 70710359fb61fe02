"""Labels that are typed in more than one way."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from retest.data.names import folded, loose_id
from retest.errors import InputError
from retest.utils.text import MOST_NAMED, listing

_WHOLE = re.compile(r"^(\d+)[.,]0+$")


def settle_spelling(path: Path, labels: np.ndarray, loose: bool | None) -> list[str]:
    """Labels are text, so 'S1' is not 's1', nor '1.0' '1'. But either may be a slip.

    With `loose`, such labels are given one spelling, in place. Returns notes.
    """
    times = Counter(labels)
    cased = {text: folded(text) for text in times}
    keys = {text: _WHOLE.sub(r"\1", own) for text, own in cased.items()}
    forms = {text: loose_id(key) for text, key in keys.items()}
    near, typed = Counter(forms.values()), Counter(keys.values())
    alike = sorted((text for text in times if near[forms[text]] > 1), key=keys.__getitem__)
    same = [text for text in alike if typed[keys[text]] > 1]
    if same and loose:
        usual = {keys[text]: text for text in sorted(same, key=times.__getitem__)}
        labels[:] = [usual.get(keys[text], text) for text in labels]
        return [f"Took {listing(same)} as {listing(usual.values())}."]
    if loose is None and any(times[text] == 1 or keys[text] != cased[text] for text in same):
        raise InputError(
            f"{path}: {listing(same, MOST_NAMED)} differ only in how they are typed. Add "
            "loose_ids=true if they are the same, or loose_ids=false if they really differ."
        )
    return [f"{listing(alike)} look alike, but count as different."] if alike else []
