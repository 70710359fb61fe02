"""Labels that are typed in more than one way."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from retest.data.names import folded, loose_id
from retest.errors import InputError
from retest.utils.text import MOST_NAMED, listing

_BEFORE_NUMBER = re.compile(r"(?<=[^\W\d_])[\W_]+(?=\d)")
_WHOLE = re.compile(r"^(\d+)[.,]0+$")


def settle_spelling(
    path: Path, labels: np.ndarray, loose: bool | None, are_items: bool = False
) -> list[str]:
    """Labels are text, so 'S1' is not 's1', nor '1.0' or '01' '1'. But each may be a slip.

    With `loose`, such labels are given one spelling, in place. Returns notes.
    """
    times = Counter(labels)
    cased = {text: folded(text) for text in times}
    keys = {text: _WHOLE.sub(r"\1", own) for text, own in cased.items()}
    forms = {text: loose_id(key) for text, key in keys.items()}
    if are_items:
        forms = {text: _BEFORE_NUMBER.sub("", form) for text, form in forms.items()}
    near, typed = Counter(forms.values()), Counter(keys.values())
    alike = sorted((text for text in times if near[forms[text]] > 1), key=forms.__getitem__)
    if alike and loose:
        usual = {forms[text]: text for text in sorted(alike, key=times.__getitem__)}
        labels[:] = [usual.get(forms[text], text) for text in labels]
        return [f"Took {listing(alike)} as {listing(usual.values())}."]

    def is_doubtful(text: str) -> bool:
        """Two whole subjects may well be 7 and 007, but two sessions are hardly 1 and 01."""
        by_case = typed[keys[text]] > 1
        return times[text] == 1 or (keys[text] != cased[text] if by_case else not are_items)

    if loose is None and any(map(is_doubtful, alike)):
        raise InputError(
            f"{path}: {listing(alike, MOST_NAMED)} differ only in how they are typed. Add "
            "loose_ids=true if they are the same, or loose_ids=false if they really differ."
        )
    return [f"{listing(alike)} look alike, but count as different."] if alike else []
