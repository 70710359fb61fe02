"""Finds each measurement's item, session and stratum."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.names import ID, SESSION, SUBJECT, called, find_column, named_like, plain
from retest.data.runs import RUN, session_and_run, with_repeats
from retest.errors import InputError
from retest.io.labels.patterns import as_columns, fields_of
from retest.io.labels.spelling import settle_spelling
from retest.io.labels.visits import numbered
from retest.io.request import Request
from retest.io.tables.gaps import uncode
from retest.io.tables.table import Table, table_of_frame
from retest.utils.text import MOST_NAMED, is_number, listing

_ALIASES = {"sub": "item", "subject": "item", "ses": "session"}


@dataclass
class Labeller:
    """Looks labels up in the fields of a pattern, then the input's columns, then the metadata."""

    request: Request
    table: Table
    """The input's own columns, with a row per measurement."""
    origins: np.ndarray
    ids: np.ndarray | None = None
    item_guesses: Sequence[str] = ()
    session_guesses: Sequence[str] = ()
    """The columns that may take these roles unasked."""
    can_exclude: bool = True
    """Whether exclude= can take a column out of those guesses."""
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Labels taken from file names or IDs."""
    keys: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For files, the ways to name each in a join."""
    counters: Sequence[str] = ()
    """Columns of numbers that are the session, if they do no more than count each item's rows."""
    settles_selection: bool = True
    """Whether to refuse a `where=` or `by=` that names none of these labels."""

    def __post_init__(self) -> None:
        self.path, self.options = self.request.path, self.request.options
        self.metadata = self.request.metadata
        self.used: set[str] = set()
        """The input's columns that have a role, and so are not features."""
        self.notes: list[str] = []
        self.item_name = self.options.item
        self._id_columns = named_like(self.item_guesses, SUBJECT, ID)
        self._others = self.metadata.names if self.metadata else []
        if self.keys and not self.table.names:
            self.options.refuse(["id"], f"the files of {self.path} are named by their paths")
        if self.options.id:
            self.ids = self._own(self.options.id)
        if not self.keys:
            self._split_ids()
        self._join()
        self.kept = self._select()
        """The rows that `where=` and `by=` leave. The labels are of these alone."""

    def measurements(self) -> Measurements:
        """The labels and covariates, with no values yet."""
        items = self.role(self.item_name) if self.item_name else self._guess_items()
        self.notes += settle_spelling(self.path, items, self.options.loose_ids, are_items=True)
        sessions, runs = self._repeats(items)
        stratum = self.options.strata or next(iter({"stratum", "strata"} & self.fields.keys()), "")
        strata = self.role(stratum, sessions) if stratum else None
        clusters = self.role(self.options.cluster, sessions) if self.options.cluster else None
        covariates, categorical = {}, self.request.categorical
        for name in (*self.request.covariates, *categorical):
            table, column, rows = self._locate(name, sessions, required=False)
            covariates[name] = table.covariate(column, rows, as_text=name in categorical)
            if covariates[name].dtype != object:
                numbers, codes = covariates[name][:, None], self.options.missing_codes
                self.notes += uncode(numbers, np.array([name]).take, codes, table.path)
        known = [*self.fields, *self._others, *self.table.names]
        facets = {
            name: self.role(name, sessions)
            for name in self.request.facets
            if name != "session" or called(known, name)
        }
        for role in (sessions, runs, strata, clusters, *facets.values()):
            if role is not None:
                self.notes += settle_spelling(self.path, role, self.options.loose_ids)
        if (way := self.options.number_sessions) not in ((), ("false",)):
            if sessions is None:
                raise InputError(
                    f"{self.path}: number_sessions= needs session=, the visits' column."
                )
            sessions, note = numbered(self.path, items, sessions, way)
            self.notes.append(note)
            facets |= {
                name: sessions for name in facets if name in ("session", self.options.session)
            }
        notes = (*dict.fromkeys(self.metadata.notes if self.metadata else ()), *self.notes)
        labels = items, sessions, strata, clusters, self.ids, self.origins
        data = Measurements(None, *labels, covariates | facets, notes=notes, source=str(self.path))
        data = replace(data, runs=runs, facets=tuple(self.request.facets))
        return data if self.options.session_columns else with_repeats(data)

    def _select(self) -> np.ndarray:
        selection, size = self.request.selection, len(self.origins)
        if not (selection.pending or selection.by):
            return np.arange(size)
        names = [*self.fields, *self.table.names, *self._others]
        names += [alias for alias, field in _ALIASES.items() if field in self.fields]
        was_used = set(self.used)
        kept, notes = selection.rows(names, lambda name: self._locate(name, None, False), size)
        if self.settles_selection:
            selection.finish(names)
        self.used, self.notes = was_used, self.notes + notes
        self.origins = self.origins[kept]
        self.table = self.table.take(kept) if len(self.table.rows) else self.table
        self.ids = None if self.ids is None else self.ids[kept]
        self.fields = {name: texts[kept] for name, texts in self.fields.items()}
        if self.metadata:
            self.metadata.take(kept)
        return kept

    def candidates(self) -> str:
        """A sentence that lists the columns whose values repeat."""
        found = []
        for name in self.item_guesses[:200]:
            cells = set(self._column(name))
            measured = any(is_number(cell) and not cell.isdigit() for cell in cells)
            if name and not measured and 1 < len(cells) < len(self.origins):
                found.append(name)
        found += self._others
        return f" The candidates are {listing(found, 20)}." if found else ""

    def _column(self, name: str) -> np.ndarray:
        return self.table.text(self.table.names.index(name))

    def _own(self, name: str) -> np.ndarray:
        self.used.add(name := find_column(self.table.names, name, self.path))
        return self._column(name)

    def _locate(
        self, name: str, sessions: np.ndarray | None, required: bool
    ) -> tuple[Table, int, np.ndarray]:
        """The table and column that hold `name`, and each measurement's row there, or -1."""
        if _ALIASES.get(name) in self.fields and not called(self.fields, name):
            is_own = called([*self.table.names, *self._others], name) and len(name) > 3
            name = name if is_own else _ALIASES[name]
        if found := called(self.fields, name):
            texts = self.fields[found[0]].tolist()
        elif "+" in name and name not in (*self.table.names, *self._others):
            parts = [self._texts(part, sessions, required) for part in name.split("+")]
            texts = ["_".join(filter(None, row)) for row in zip(*parts, strict=True)]
        elif self.metadata and called(self._others, name) and not called(self.table.names, name):
            column = self.metadata.table.find(name)
            return self.metadata.table, column, self._metadata_rows(column, sessions, required)
        else:
            if not called(self.table.names, name):  # The refusal lists every name that there is.
                where = f"{self.path} (with {self.metadata.path})" if self.metadata else self.path
                find_column([*self.fields, *self._others, *self.table.names], name, where)
            self.used.add(self.table.names[column := self.table.find(name)])
            return self.table, column, np.arange(len(self.origins))
        return table_of_frame(self.path, pd.DataFrame({name: texts})), 0, np.arange(len(texts))

    def _metadata_rows(
        self, column: int, sessions: np.ndarray | None, required: bool
    ) -> np.ndarray:
        assert self.metadata
        if sessions is None and "session" in self.fields:
            sessions = self.fields["session"]
        elif sessions is None and (
            own := called(self.table.names, self.options.session or "session")
        ):
            sessions = self._column(own[0])
        return self.metadata.rows(column, sessions, required)

    def _texts(self, name: str, sessions: np.ndarray | None, required: bool) -> np.ndarray:
        table, column, rows = self._locate(name, sessions, required)
        return np.append(table.text(column), "")[rows]

    def role(self, name: str, sessions: np.ndarray | None = None) -> np.ndarray:
        texts = self._texts(name, sessions, required=True)
        if (blank := texts == "").any():
            raise InputError(
                f"{self.path}: '{name}' is empty for "
                f"{listing(self.origins[blank], MOST_NAMED)}. Fill it in for each (a merged "
                "cell counts for its first row only), or remove them."
            )
        return np.array([normalize("NFC", text) for text in texts], object)

    def _split_ids(self) -> None:
        """Take fields from the IDs, by the user's pattern or else by the BIDS convention."""
        pattern, ids = self.options.pattern, self.ids
        if pattern and not self.options.id and called(self.table.names, self.item_name or ""):
            ids, self.item_name = self._own(self.item_name or ""), None
        elif ids is None and len(self._id_columns) == 1 and (pattern or not self.item_name):
            ids = self._column(self._id_columns[0])
            if pattern:
                self.used.add(self._id_columns[0])
        if pattern and ids is None:
            raise InputError(
                f"{self.path}: say which column the pattern is for, with id=. If the columns are "
                f"the samples, it must fit their names, such as {listing(self.table.names[-2:])}."
            )
        if ids is None or (not pattern and (self.item_name or self.metadata)):
            return
        found = fields_of(ids, pattern)
        rows = [row for row in found if row is not None]
        if pattern and (misfits := list(ids[[row is None for row in found]])):
            raise InputError(
                f"{self.path}: {listing(misfits, MOST_NAMED)} do not fit pattern={pattern}. "
                "Correct them, or the pattern."
            )
        if pattern or all(row and "session" in row for row in found):
            self.ids, self.fields = ids, as_columns(rows)
            parts = " and ".join(f"{key} '{text}'" for key, text in rows[0].items())
            self.notes.append(f"Split the IDs: the first gives {parts}.")

    def _join(self) -> None:
        if not self.metadata:
            return
        keys = {} if self.ids is None else {self.options.id or "": self.ids}
        if not self.options.id or self.fields:
            named = [self.item_name or "", self.options.join or ""]
            columns = [found for name in named for found in called(self.table.names, name)]
            keys |= {name: self._column(name) for name in (*columns, *self._id_columns)}
            fields = named_like(self.fields, SUBJECT, ID)
            keys |= {name: self.fields[name] for name in fields} | dict(self.keys)
        self.used.add(self.metadata.join(keys, len(self.origins)))

    def _guess_items(self) -> np.ndarray:
        if found := named_like(self.fields, SUBJECT):
            return self.role(found[0])
        places = [self.item_guesses, self._others]
        tiers = [named_like(names, kind) for kind in (SUBJECT, ID) for names in places]
        if len(self._id_columns) > 1:  # These two words also mean a class and a question.
            first = self.item_guesses[0]
            tiers[0] = [n for n in tiers[0] if n == first or plain(n) not in ("target", "item")]
        found = next(filter(None, tiers), [])
        if len(found) > 1:
            raise InputError(
                f"{self.path}: {listing(found)} could each name the subject. Choose one with item=."
            )
        if found:
            self.item_name = found[0]
            self.notes.append(f"Took the column '{found[0]}' as the item; item= names another.")
            return self.role(found[0])
        if self.ids is not None and all(self.ids) and not self.metadata:
            items, self.ids = self.ids, None
            self.notes.append("Took the row names as the items.")
            return items
        raise InputError(
            f"{self.path}: nothing plainly names the subject. Name its column with item=, "
            f"or give a table of labels with metadata=.{self.candidates()}"
        )

    def _repeats(self, items: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The sessions, and the runs within them."""
        session, run = self.options.session, self.options.runs
        if session and not run and session not in (*self.table.names, *self._others):
            session, run = session_and_run(session)
        if run:
            runs = self.role(run)
            return self.role(session) if session else self._guess_sessions(items, run), runs
        if session:
            sessions = self.role(session)
            if len(set(zip(items, sessions, strict=True))) == len(items):
                return sessions, None
            run = self._guess_run(items, [*self.fields, *self.item_guesses, *self._others], session)
            return sessions, self._texts(run, None, required=True) if run else None
        if run := self._guess_run(items, [*self.fields, *self.session_guesses, *self._others]):
            return self._guess_sessions(items, run), self._texts(run, None, required=True)
        return self._guess_sessions(items), None

    def _guess_run(self, items: np.ndarray, names: Sequence[str], session: str = "") -> str:
        """The label that is named like a run, if an item has several."""
        was_used = set(self.used)
        for name in named_like(names, RUN):
            with suppress(InputError):  # A row per run, joined by subject.
                pairs = set(zip(items, self._texts(name, None, required=True), strict=True))
                if plain(name) != plain(session) and len(pairs) > len(set(items)):
                    self.notes.append(f"Took '{name}' as the run; runs= names another.")
                    return name
        self.used = was_used
        return ""

    def _guess_sessions(self, items: np.ndarray, run: str = "") -> np.ndarray | None:
        if "session" in self.fields:
            return self.role("session")
        for names in (self.fields, self.session_guesses, self._others):
            # Duplicates are an error, so a guess that cannot be overruled must mostly avoid them.
            is_final = names is self._others or not self.can_exclude
            fewest = max(len(set(items)), len(items) // 2 if is_final and not run else 0)
            found, was_used = [], set(self.used)
            for name in set(named_like(names, SESSION)) - was_used - {run}:
                with suppress(InputError):  # Incomplete, or a row per session joined by subject.
                    texts = self.role(name)
                    pairs = set(zip(items, texts, strict=True))
                    if len(pairs) > fewest and len(set(texts)) < len(texts):
                        found.append(name)
            self.used = was_used
            found = [name for name in found if not called(self.request.facets, name)] or found
            if len(found) == 1:
                self.notes.append(f"Took '{found[0]}' as the session; session= names another.")
                return self.role(found[0])
        found = [name for name in self.counters if self._counts_repeats(name, items)]
        if len(found) != 1:
            return None
        self.notes.append(f"Took '{found[0]}' as the session; session= names another.")
        return self.role(found[0])

    def _counts_repeats(self, name: str, items: np.ndarray) -> bool:
        texts = self._column(name)
        is_once_each = len(set(zip(items, texts, strict=True))) == len(items)
        are_few = len(set(texts)) <= pd.Series(items).value_counts().max() + 2
        return (
            is_once_each
            and are_few
            and len(set(items)) < len(items)
            and all(map(str.isdigit, texts))
        )
