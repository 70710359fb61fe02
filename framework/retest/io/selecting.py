"""`where=` and `by=`: which rows are read."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.names import called, folded, strict_id
from retest.errors import InputError, NotApplicableError
from retest.io.options import ReadOptions
from retest.io.tables.gaps import uncode
from retest.io.tables.numbers import MISSING
from retest.io.tables.table import Table
from retest.utils.text import count, listing, natural_order, suggestion

Locate = Callable[[str], tuple[Table, int, np.ndarray]]
"""For a name: the table and column that hold it, and each row's place there, or -1."""

_SIGN = re.compile(r"\s*(?::?\s*(!=|<=|>=|==|<|>|=)|:)\s*")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_GAPS = MISSING - {"none", "None", "NONE", "-"}
_TRUTHS = {"true": "1", "false": "0"}


class GroupNeededError(InputError):
    """`by=` was given, but not which of its `groups` to read."""

    groups: Sequence[str] = ()

    @classmethod
    def of(cls, path: Path, labels: Iterable[str], loose: bool | None) -> "GroupNeededError":
        groups = sorted(distinct(labels, loose is False), key=natural_order)
        error = cls(
            f"{path}: by= makes a job of each of {listing(groups)}. Outside the command line, take "
            "them in turn with by_group=."
        )
        error.groups = groups
        return error


class Selection:
    """The conditions of one reading. Each is applied as soon as its column is found."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.by, self.group = path, options.by, options.by_group
        self._loose, self._codes = options.loose_ids, options.missing_codes
        self.pending = list(options.where)
        self.columns: set[str] = set()
        """Those that chose rows. They are labels, and no features."""

    def of_table(
        self, table: Table, comparisons: bool = True, among: Sequence[str] | None = None
    ) -> Table:
        """The rows that meet the conditions on its columns; without `comparisons`, only `a:b`."""
        if not (self.pending or self.by):
            return table
        kept, notes = self.in_table(table, comparisons, among)
        return table.take(kept, *notes) if notes else table

    def in_table(
        self, table: Table, comparisons: bool = True, among: Sequence[str] | None = None
    ) -> tuple[np.ndarray, list[str]]:
        """As `rows`, for the table's columns, or only those `among` them."""

        def locate(name: str) -> tuple[Table, int, np.ndarray]:
            return table, table.find(name), np.arange(len(table.rows))

        names = table.names if among is None else among
        return self.rows(names, locate, len(table.rows), comparisons)

    def asks_of(self, names: Sequence[str]) -> list[str]:
        """Those of the names that a condition is still to be applied to."""
        asked = [found[0] for text in self.pending if (found := _parsed(text, names))]
        parts = [self.by, *self.by.split("+")] if self.by else []
        return [*asked, *(name for part in parts for name in called(names, part))]

    def rows(
        self, names: Sequence[str], locate: Locate, size: int, comparisons: bool = True
    ) -> tuple[np.ndarray, list[str]]:
        """The rows that meet the conditions on these names, and notes."""
        keep, applied, notes = np.ones(size, bool), [], []
        parsed = [(text, found) for text in self.pending if (found := _parsed(text, names))]
        for text, (name, sign, wanted) in sorted(parsed, key=lambda own: own[1][1] in _COMPARISONS):
            if comparisons or sign == "=":
                keep &= self._meets(text, locate(name), sign, wanted, keep)
                self.pending.remove(text)
                self.columns.add(name)
                applied.append(text)
        if not keep.any():
            raise InputError(f"{self.path}: no row meets all of {listing(applied)}. Loosen where=.")
        if applied:
            notes.append(f"Kept {keep.sum():,} of {count(size, 'row')}, where {listing(applied)}.")
        parts = [self.by] if self.by and called(names, self.by) else (self.by or "").split("+")
        if self.by and all(called(names, part) for part in parts):
            self.columns.update(called(names, part)[0] for part in parts)
            keep = self._in_group(list(map(locate, parts)), keep, notes)
        return np.flatnonzero(keep), notes

    def finish(self, names: Sequence[str]) -> None:
        """Refuse what found no column among these."""
        if self.pending:
            option, name = f"where={self.pending[0]}", _SIGN.split(self.pending[0])[0]
            if name == self.pending[0]:
                raise InputError(f"{option} is no condition. Write column:value or 'column:>3'.")
        elif self.by:
            option, name = f"by={self.by}", self.by
        else:
            return
        raise InputError(
            f"{self.path} has no column or label '{name}', for {option}."
            f"{suggestion(name, names[:1000])} It has {listing(names, 20)}."
        )

    def _meets(
        self,
        text: str,
        found: tuple[Table, int, np.ndarray],
        sign: str,
        wanted: str,
        keep: np.ndarray,
    ) -> np.ndarray:
        table, column, rows = found
        codes, levels = _coded(*found)
        if sign in _COMPARISONS and sign + wanted in levels:  # a class such as '>60'
            sign, wanted = "=", sign + wanted
        if sign in _COMPARISONS:
            rows = np.where(keep, rows, -1)
            return _compared(text, table, column, rows, sign, wanted, self._codes)
        chosen = np.zeros(len(levels), bool)
        for value in [wanted] if wanted in levels else map(str.strip, wanted.split("|")):
            if not (same := self._matching(levels, value)).any():
                shown = sorted(filter(None, levels), key=natural_order)
                raise InputError(
                    f"{self.path}: where={text} finds no '{value}' in '{table.names[column]}', "
                    f"which holds {listing(shown, 20)}."
                )
            chosen |= same
        return chosen[codes] == (sign == "=")

    def _matching(self, levels: Sequence[str] | np.ndarray, value: str) -> np.ndarray:
        """As `matching`. 'Go' beside 'go' may be a slip, and 'Aa' beside 'AA' is none."""
        found = matching(levels, value, exact=self._loose is False)
        spellings = np.array(levels, object)[found]
        if value and self._loose is None and len(set(map(_spelling, spellings))) > 1:
            raise InputError(
                f"{self.path}: {listing(spellings)} differ only in how they are typed. Add "
                "loose_ids=true if they are the same, or loose_ids=false if they really differ."
            )
        return found

    def _in_group(
        self, parts: list[tuple[Table, int, np.ndarray]], keep: np.ndarray, notes: list[str]
    ) -> np.ndarray:
        coded = [_coded(*part) for part in parts]
        blank = np.any([matching(levels, "")[codes] for codes, levels in coded], axis=0)
        if (blank & keep).any():
            notes.append(
                f"{count(np.sum(blank & keep), 'row')} with no '{self.by}' are in no group."
            )
        keep = keep & ~blank
        groups, names = pd.factorize(pd.MultiIndex.from_arrays([own[keep] for own, _ in coded]))
        labels = ["_".join(own[1][code] for own, code in zip(coded, n, strict=True)) for n in names]
        if not labels:
            raise InputError(f"{self.path}: '{self.by}' is empty throughout, so by= has no group.")
        if self.group is None:
            error = GroupNeededError.of(self.path, labels, self._loose)
            for group in error.groups if len(error.groups) < len(labels) else ():
                self._matching(labels, group)
            raise error
        keep[keep] = self._matching(labels, self.group)[groups]
        if not keep.any():
            raise NotApplicableError(f"{self.path} has no row whose '{self.by}' is '{self.group}'.")
        notes.append(
            f"This is the group '{self.group}' of '{self.by}': {count(keep.sum(), 'row')}."
        )
        self.by = None
        return keep


def matching(levels: Sequence[str] | np.ndarray, value: str, exact: bool = False) -> np.ndarray:
    """Which texts are this value: in any letter case, unless `exact`; or else as a number."""
    if not value:
        return np.array([level in _GAPS - {"NA"} for level in levels], bool)
    for form in (_spelling if exact else _key, _as_number):
        if (found := np.array([form(level) == form(value) for level in levels], bool)).any():
            break
    return found


def distinct(texts: Iterable[str], exact: bool = False) -> list[str]:
    """One spelling of each value."""
    form = _spelling if exact else _key
    return list({form(text): text for text in sorted(texts, reverse=True)}.values())


def _spelling(text: str) -> str:
    """The text without what programs vary: 2.0 is 2, and so TRUE is 1."""
    return _TRUTHS.get(text.lower()) or re.sub(r"^(-?\d+)[.,]00?$", r"\1", strict_id(text))


def _key(text: str) -> str:
    return re.sub(r"^(-?\d+[.,]\d*[1-9])0+$", r"\1", _spelling(folded(text)))


def _as_number(text: str) -> float | str:
    """02 is 2, and 0,50 is 0.5. A comma before three digits may mark thousands."""
    key = re.sub(r"^(-?\d+),(?!\d{3}$)", r"\1.", _key(text))
    return float(key) if re.fullmatch(r"-?\d{0,15}\.?\d{1,15}", key) and len(key) < 16 else key


def _coded(table: Table, column: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, levels = table.coded(column)
    if (rows >= 0).all():
        return codes[rows], levels
    return np.append(codes, len(levels))[rows], np.append(levels, "")


def _parsed(text: str, names: Sequence[str]) -> tuple[str, str, str] | None:
    """The column, the sign and the value. A column's name may itself hold a colon."""
    for sign in _SIGN.finditer(text):
        if found := called(names, text[: sign.start()]):
            return found[0], (sign[1] or "=").replace("==", "="), text[sign.end() :]
    return None


def _compared(
    text: str,
    table: Table,
    column: int,
    rows: np.ndarray,
    sign: str,
    wanted: str,
    codes: Sequence[str],
) -> np.ndarray:
    """A gap meets no comparison."""
    stated, meets = table.take(rows[rows >= 0]), np.zeros(len(rows), bool)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", wanted):
        cells = pd.Series(stated.text(column), dtype=object)
        given = ~cells.isin(MISSING)
        if len(odd := cells[given & ~cells.str.match(r"\d{4}-\d\d-\d\d")]):
            raise InputError(
                f"{table.path}: where={text} needs dates as YYYY-MM-DD, and not '{odd.iloc[0]}'."
            )
        meets[rows >= 0] = given & _COMPARISONS[sign](cells.str[:10], wanted)
        return meets
    try:
        bound = float(wanted)
    except ValueError:
        raise InputError(f"where={text} must compare with a number or a YYYY-MM-DD.") from None
    numbers = stated.numeric([column], f", so that where={text} can compare them")
    uncode(numbers, np.array([table.names[column]]).take, codes, table.path)
    meets[rows >= 0] = _COMPARISONS[sign](numbers[:, 0], bound)
    return meets
