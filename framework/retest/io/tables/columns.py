"""Sorts a table's columns into labels, features, and those left out."""

import re
from collections.abc import Set
from dataclasses import replace
from typing import Any

import numpy as np

from retest.data.categories import coded
from retest.data.measurements import Measurements
from retest.data.names import ID, SESSION, SUBJECT, fitting, is_unnamed, named_like, plain, selected
from retest.data.spaces import Names
from retest.data.stray_labels import are_whole
from retest.errors import InputError
from retest.io.labels.finding import Labeller
from retest.io.request import Request
from retest.io.tables.gaps import declared_codes, uncode
from retest.io.tables.numbers import MISSING
from retest.io.tables.reshaping import numbers_sessions, say_sessions
from retest.io.tables.table import Table
from retest.utils.text import count, is_number, listing

_DECORATED = re.compile(r"[-+(<>~$€£¥\s]*(\d(?:[\d.,\s]*\d)?)(?!st|nd|rd|th)[^\d_]{0,7}")
TRIAL = re.compile(r"(trial|rep|repeat|repetition|replicate).*")
_VISIT = re.compile(r"(session|ses|visit|timepoint|occasion|wave)(id|no|nr|num|number)?")
_REMARKS = re.compile(r"(note|remark|comment)s?|unnamed\d+|")


class Columns:
    """A table's columns by kind."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request, self.options = table, request, request.options
        self.is_text = table.text_columns()
        # In a long table, a wildcard is for the features.
        self.excluded = request.excluded(table.names, wildcards=not self.options.feature)
        self.is_long = bool(self.options.feature or self.options.aggregate)
        self.unnamed = np.array([is_unnamed(name) for name in table.names])
        self.row_numbers = self.unnamed.copy()
        ordered = np.sort(table.numbers[:, self.unnamed], axis=0)
        distinct = (ordered[1:] > ordered[:-1]).all(axis=0) | (np.flatnonzero(self.unnamed) == 0)
        self.row_numbers[self.unnamed] = distinct & are_whole(ordered).all(axis=0)
        self.unused_text: list[int] = []

    def labeller(
        self, ids: np.ndarray | None, table: Table | None = None, **of_files: Any
    ) -> Labeller:
        """For the rows of the table, or for a `table` that has some of them."""
        table, options = table or self.table, self.options
        if of_files:
            ids = None
        elif ids is None and self.unnamed[0]:
            numbered = are_whole(table.numbers[:, 0]).all()
            named = options.item or options.metadata or named_like(table.names, SUBJECT, ID)
            ids = None if numbered and named else table.text(0)
        elif ids is None and not options.metadata and self._may_lack_ids():
            sessions_only = (
                options.session_columns
                or say_sessions(table.names)
                or numbers_sessions(table.names)
            )
            ids = table.origins if sessions_only else None
        names = np.array(table.names, object)
        texts = list(names[self.is_text & ~self.excluded])
        open_to_roles = texts if table.row_word == "column" else list(names[~self.excluded])
        chosen_by = [name for name in open_to_roles if name in self.request.selection.columns]
        sessions = list(dict.fromkeys([*texts, *chosen_by])) if chosen_by else texts
        if self.is_long:
            taken = {plain(name) for name in f"{options.feature}+{options.value}".split("+")}
            open_to_roles = [name for name in open_to_roles if plain(name) not in taken or not name]
            trials = named_like(open_to_roles, TRIAL) if options.aggregate else []
            sessions = [name for name in open_to_roles if name not in trials]
        elif table.row_word == "row":
            others = [*options.include, *self.request.covariates, options.value or ""]
            visits = set(named_like(open_to_roles, _VISIT)) - {*sessions}
            visits -= {name for pattern in others for name in fitting(visits, pattern)}
            of_files["counters"] = sorted(visits)
        return Labeller(
            self.request, table, table.origins, ids, open_to_roles, sessions, **of_files
        )

    def keep(self, rows: np.ndarray) -> None:
        if len(rows) < len(self.table.rows):
            self.table = self.table.take(rows)

    def _may_lack_ids(self) -> bool:
        if not self.request.categories:
            return not self.is_text.any()
        return not (self.options.item or named_like(self.table.names, SUBJECT, ID))

    def free(self, used: set[str]) -> list[int]:
        """The columns that have no role and are not excluded."""
        taken = self.excluded | [name in used - {""} for name in self.table.names]
        return np.flatnonzero(~taken).tolist()

    def with_values(self, data: Measurements, used: set[str]) -> Measurements:
        table, options, strings = self.table, self.options, self.request.strings
        free = np.array(self.free(used), int)
        free = free[~(self.unnamed[free] & (free == 0) & ~self.row_numbers[free])]
        empty = np.isnan(table.numbers[0]) & ~table.words[0]
        empty[empty] = (np.isnan(table.numbers[:, empty]) & ~table.words[:, empty]).all(axis=0)
        export = self.request.export
        # An empty feature is missing values; one for remarks, or of another form, is nothing.
        if export.program != "REDCap":
            blank = np.array(table.names, object)[empty]
            empty[empty] = [bool(_REMARKS.fullmatch(plain(name))) for name in blank]
        set_aside = {
            f"{export.program}'s own records (include= keeps one)": self._among(export.bookkeeping),
            "what the rows were chosen by (include= keeps one)": self._choosing(free),
        }
        every, aside = free, np.any(list(set_aside.values()), axis=0)
        free = free[~aside[free]]
        numeric = ~self.is_text & ~self.row_numbers & ~empty
        if options.value:
            chosen = np.array([table.find(options.value)])
        elif options.session_columns:
            chosen = np.flatnonzero(selected(table.names, options.session_columns, table.path))
        elif self.request.categories:
            chosen = self._rated(free[~(self.row_numbers | empty)[free]])
        else:
            chosen = free[numeric[free]]
            if not strings:
                self._refuse_doubtful(free)
            if strings or not len(chosen):
                chosen = free[self.is_text[free]] if self.is_text[free].any() else chosen
                if len(chosen) != 1:
                    raise InputError(
                        f"{table.path}: it is unclear which column holds the measurements. Write "
                        "them as plain numbers, or name a column of strings with value=."
                    )
        rest = np.setdiff1d(every, chosen)
        self.unused_text = rest[(self.is_text & ~aside)[rest]].tolist()
        reasons = {
            **set_aside,
            "text": self.is_text & ~aside,
            "row numbers": self.row_numbers & ~aside,
            "no values": empty & ~aside,
            "other values": numeric & ~aside,
        }
        notes = [
            f"Left out {count(len(found), _column_word(table))} with {what}: "
            f"{listing(table.names[column] or f'column {column + 1}' for column in found)}."
            for what, holds in reasons.items()
            if len(found := rest[holds[rest]])
        ]
        names = np.array(table.names, object)[chosen]
        if self.request.categories:
            data = replace(data, values=self._categories(chosen), space=Names(names))
            return coded(data.noted(*notes), options.levels)
        is_text = strings or (self.is_text[chosen[0]] and not self._is_decorated(chosen[0]))
        if options.aggregate and self.is_text[chosen[0]]:
            table = _with_booleans(table, int(chosen[0]))
        if len(chosen) == 1 and is_text and not self.is_long:
            return replace(data, values=table.text(chosen[0]), space=Names(names)).noted(*notes)
        values = table.numeric(chosen, ", or leave the column out with exclude=")
        return replace(data, values=values, space=Names(names)).noted(
            *notes, *uncode(values, names.take, options.missing_codes, table.path)
        )

    def _choosing(self, free: np.ndarray) -> np.ndarray:
        """The columns that chose the rows, unless they are sessions like the other columns."""
        found = self._among(self.request.selection.columns)
        if not found.any():
            return found
        names = [self.table.names[column] for column in free[~(self.is_text | self.unnamed)[free]]]
        return found & self.is_text if say_sessions(names) or numbers_sessions(names) else found

    def _among(self, names: Set[str]) -> np.ndarray:
        """Which columns have these names, and are not in `include=`."""
        own = [name for pattern in self.options.include for name in fitting(names, pattern)]
        names = names - set(own)
        return np.array([name in names for name in self.table.names], bool)

    def _rated(self, columns: np.ndarray) -> np.ndarray:
        """These columns, if they are all numbers or are linked by shared categories."""
        table = self.table
        columns = columns[[not _REMARKS.fullmatch(plain(table.names[c])) for c in columns]]
        if say_sessions([table.names[column] for column in columns]):
            return columns
        used = [set(map(str.casefold, table.text(column))) - MISSING for column in columns]
        texts = [own for own, column in zip(used, columns, strict=True) if self.is_text[column]]
        linked = set(texts[0]) if texts else set()
        for own in 2 * used:
            linked |= own if own & linked else set()
        if not used or (texts and not all(own <= linked for own in used)):
            raise InputError(
                f"{table.path}: it is unclear which of {listing(table.names[c] for c in columns)} "
                "hold the categories. Name one with value=, or a column for each rater with "
                "session_columns=, or leave the others out with exclude=."
            )
        return columns

    def _categories(self, chosen: np.ndarray) -> np.ndarray:
        table = self.table
        numbers = table.numbers[:, chosen]
        is_code = np.isin(numbers, declared_codes(self.options.missing_codes))
        numbers[is_code] = np.nan
        if not table.words[:, chosen].any() and not self.options.levels:
            return numbers
        texts = np.where(is_code, "", table.cells(np.arange(len(table.rows)), chosen))
        return np.where(np.isnan(numbers), texts, numbers.astype(object))

    def refuse_long(self, data: Measurements) -> None:
        """Stop if a few columns of values hold many features, named by a column of text."""
        if data.values.ndim == 1 or data.values.shape[1] > 5 or data.sessions is not None:
            return
        for column in self.unused_text:
            texts = self.table.text(column)
            pairs = len(set(zip(data.items, texts, strict=True)))
            if 2 * len(set(data.items)) <= pairs <= len(texts) / 1.5:
                name = self.table.names[column]
                raise InputError(
                    f"{self.table.path} looks like a long table, in which '{name}' names the "
                    "feature. Give feature=, value= and session=, or pool the rows with "
                    f"{self.request.excluding(name)}."
                )

    def _is_decorated(self, column: int) -> bool:
        """Whether most of the text is numbers with a unit or a sign, as in '12 kg' or '(3.5)'."""
        cells = self.table.text(column)[self.table.words[:, column]][:200]
        matches = map(_DECORATED.fullmatch, cells)
        return sum(bool(match and is_number(match[1])) for match in matches) > len(cells) / 2

    def _refuse_doubtful(self, free: np.ndarray) -> None:
        """Stop at numbers that have no column name, or that are written with units or signs."""
        table = self.table
        for column in free[self.unnamed[free] & ~self.row_numbers[free] & ~self.is_text[free]]:
            if (given := ~np.isnan(table.numbers[:, column])).any():
                raise InputError(
                    f"{table.path}: {_column_word(table)} {column + 1} has numbers but no name, at "
                    f"{listing(table.origins[given])}. Name or remove it. If those rows are too "
                    "long, look for a stray separator in them."
                )
        for column in free[self.is_text[free]]:
            name = table.names[column]
            if self._is_decorated(column) and not named_like([name], SUBJECT, ID, SESSION):
                cure = f", or leave the column out with {self.request.excluding(name)}"
                table.numeric([column], cure)


def _column_word(table: Table) -> str:
    """What the file calls the table's columns."""
    return "row" if table.row_word == "column" else "column"


def _with_booleans(table: Table, column: int) -> Table:
    """True and false as 1 and 0, so that their mean is a share."""
    codes, texts = table.coded(column)
    truths = np.array([{"true": 1, "false": 0}.get(text.lower(), np.nan) for text in texts])[codes]
    numbers, words, given = table.numbers.copy(), table.words.copy(), ~np.isnan(truths)
    numbers[given, column], words[given, column] = truths[given], False
    return replace(table, numbers=numbers, words=words)
