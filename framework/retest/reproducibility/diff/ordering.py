"""The order in which a pipeline writes its files, by consensus over subjects."""

from collections.abc import Sequence

import numpy as np

from retest.data.comparing import plain_name
from retest.errors import InputError
from retest.reproducibility.diff.naming import SUBJECT
from retest.utils.text import count, listing

# A copy is taken to need at most this long. A pipeline has to compute as well.
_SECONDS_PER_FILE, _SECONDS_PER_BYTE = 0.004, 1e-8


def consensus(sequences: Sequence[np.ndarray], n_files: int) -> np.ndarray:
    """An order of the files 0 … n_files − 1, from sequences that each hold some of them.

    The sequences are merged, longest first. Then each deals the places that its files hold out
    again in its own order, and a file moves to the median of its places. A subject that stopped
    early or skipped a branch thus pulls no file forward.
    """
    order = np.empty(0, int)
    place = np.full(n_files, -1)
    for sequence in sorted(sequences, key=len, reverse=True):
        new = place[sequence] < 0
        if new.any():
            # A new file goes just before the next known one, or to the end.
            known = np.where(new, len(order), place[sequence])
            next_known = np.minimum.accumulate(known[::-1])[::-1]
            order = np.insert(order, next_known[new], sequence[new])
            place[order] = np.arange(len(order))
    order = np.concatenate([order, np.flatnonzero(place < 0)])
    # The long ones vote first: the short ones alone would confirm wherever their files stand.
    longest = max(map(len, sequences), default=0)
    return _vote(_vote(order, [s for s in sequences if len(s) >= 0.9 * longest]), sequences)


def _vote(order: np.ndarray, sequences: Sequence[np.ndarray]) -> np.ndarray:
    n_files = len(order)
    unseen = np.setdiff1d(order, np.concatenate([order[:0], *sequences]))
    voted = np.concatenate([*sequences, unseen])
    counts = np.bincount(voted, minlength=n_files)
    starts = np.cumsum(counts) - counts
    for _ in range(10):
        place = np.argsort(order)
        votes = np.concatenate([*(np.sort(place[s]) for s in sequences), place[unseen]])
        votes = np.sort(voted * n_files + votes) % n_files  # by file, then by place
        medians = (votes[starts + (counts - 1) // 2] + votes[starts + counts // 2]) / 2
        order, before = order[np.argsort(medians[order], kind="stable")], order
        if np.array_equal(order, before):
            break
    return order


def merge_orders(sequences: Sequence[Sequence[str]]) -> list[str]:
    """`consensus`, for names."""
    names = list(dict.fromkeys(name for sequence in sequences for name in sequence))
    index = {name: i for i, name in enumerate(names)}
    numbered = [np.array([index[name] for name in sequence], int) for sequence in sequences]
    return [names[i] for i in consensus(numbered, len(names))]


def order_by_time(times: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, str | None]:
    """The order of the files, and the reason to doubt it, if there is one.

    Both arrays are files × subjects × conditions; `times` is in seconds, NaN for no file.
    Files with equal times keep their order.
    """
    n_files, n_subjects, _ = times.shape
    written: list[np.ndarray] = []
    copied: list[np.ndarray] = []
    for side, subject in np.ndindex(2, n_subjects):
        own = times[:, subject, side]
        sequence = np.argsort(own, kind="stable")[: np.count_nonzero(~np.isnan(own))]
        if len(sequence) > 1:
            copying = _SECONDS_PER_FILE * len(sequence)
            copying += _SECONDS_PER_BYTE * sizes[sequence, subject, side].sum()
            # The slowest step is left out: a copy may stall, and a file may be touched later.
            steps = np.sort(np.diff(own[sequence]))
            took = steps[:-1].sum() if len(steps) > 3 else steps.sum()
            (written if took > copying else copied).append(sequence)
    if len(written) * 4 <= len(copied):
        doubt = "The files of a subject all have nearly the same time, as copying leaves them."
        return consensus(written + copied, n_files), doubt if copied else None
    order = consensus(written, n_files)
    place = np.argsort(order)
    agreement = np.median([np.corrcoef(place[s], np.sort(place[s]))[0, 1] for s in written])
    return order, "The subjects' times disagree on the order." if agreement < 0.8 else None


def order_by_list(
    files: Sequence[str], listed: Sequence[str], subjects: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """The listed files first, then the rest as they stand; and notes on what did not match."""
    index = {plain_name(file): i for i, file in enumerate(files)}
    index |= {file: i for i, file in enumerate(files)}

    def find(name: str) -> int | None:
        name = name.removeprefix("./")
        inner = [name.removeprefix(f"{s}/").replace(s, SUBJECT) for s in subjects if s in name]
        spellings = (s for text in (name, *inner) for s in (text, plain_name(text)))
        return next((index[spelling] for spelling in spellings if spelling in index), None)

    found = {name: find(name) for name in listed}
    first = dict.fromkeys(i for i in found.values() if i is not None)
    if not first:
        raise InputError(
            f"The order file names none of the files. Write a name a line, such as '{files[0]}'."
        )
    rest = [i for i in range(len(files)) if i not in first]
    notes = []
    if unknown := [name for name, i in found.items() if i is None]:
        notes.append(f"The order file names files that no subject has: {listing(unknown)}.")
    if rest:
        notes.append(
            f"The order file lacks {count(len(rest), 'file')}, put last: "
            f"{listing(files[i] for i in rest)}."
        )
    return np.array([*first, *rest]), notes
