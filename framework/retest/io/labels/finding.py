"""Finds each measurement's item, session and stratum."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import ID, SESSION, SUBJECT, find_column, matching, named_like, plain
from retest.errors import InputError
from retest.io.labels.joining import Metadata, loose_id
from retest.io.labels.patterns import as_columns, compile_pattern, conventional_fields
from retest.io.options import ReadOptions
from retest.io.tables.numbers import MISSING, is_number
from retest.io.tables.table import MOST_NAMED
from retest.utils.text import listing


@dataclass(frozen=True)
class Source:
    """What an input says about its own measurements."""

    path: Path
    origins: np.ndarray
    names: Sequence[str] = ()
    """Its columns, whose text `column` gives."""
    column: Callable[[str], np.ndarray] = dict[str, np.ndarray]().__getitem__
    item_guesses: Sequence[str] = ()
    session_guesses: Sequence[str] = ()
    """The columns that may take these roles unasked."""
    can_exclude: bool = True
    """Whether exclude= can take a column out of those guesses."""
    ids: np.ndarray | None = None
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Labels already taken from file names."""
    keys: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Other ways to name each measurement in a join."""


class Labeller:
    """Looks labels up in the fields of a pattern, then the input's columns, then the metadata."""

    def __init__(self, source: Source, options: ReadOptions, metadata: Metadata | None) -> None:
        self.source, self.options, self.metadata = source, options, metadata
        self.used: set[str] = set()
        """The input's columns that have a role, and so are not features."""
        self.notes: list[str] = []
        self.item_name = options.item
        self._id_columns = named_like(source.item_guesses, SUBJECT, ID)
        self._fields = dict(source.fields)
        self._ids = self._own(options.id) if options.id else source.ids
        if not self._fields and not source.keys:
            self._split_ids()
        if metadata:
            self._join(metadata)

    def measurements(self, wanted: Sequence[str]) -> Measurements:
        """The labels, with no values yet."""
        items = self.role(self.item_name) if self.item_name else self._guess_items()
        session = self.options.session
        sessions = self.role(session) if session else self._guess_sessions(items)
        stratum = self.options.strata or next(iter({"stratum", "strata"} & self._fields.keys()), "")
        strata = self.role(stratum, sessions) if stratum else None
        clusters = self.role(self.options.cluster, sessions) if self.options.cluster else None
        labels = {name: self._find(name, sessions, required=False) for name in wanted}
        for role in (items, sessions, strata, clusters):
            self._check_spelling(() if role is None else role)
        return Measurements(
            None,
            items,
            sessions,
            strata,
            self._ids,
            self.source.origins,
            labels={
                name: np.array(["" if text in MISSING else text for text in texts], object)
                for name, texts in labels.items()
            },
            notes=(*(self.metadata.notes if self.metadata else ()), *self.notes),
            clusters=clusters,
            source=str(self.source.path),
        )

    def candidates(self) -> str:
        """A sentence that lists the columns whose values repeat."""
        found = []
        for name in self.source.item_guesses[:200]:
            cells = set(self.source.column(name))
            measured = any(is_number(cell) and not cell.isdigit() for cell in cells)
            if name and not measured and 1 < len(cells) < len(self.source.origins):
                found.append(name)
        found += self.metadata.names if self.metadata else []
        return f" The candidates are {listing(found, 20)}." if found else ""

    def _own(self, name: str) -> np.ndarray:
        name = find_column(self.source.names, name, self.source.path)
        self.used.add(name)
        return self.source.column(name)

    def _find(self, name: str, sessions: np.ndarray | None, required: bool = True) -> np.ndarray:
        name = {"sub": "item", "ses": "session"}.get(name, name) if self.source.fields else name
        if found := matching(self._fields, name):
            return self._fields[found[0]]
        others = self.metadata.names if self.metadata else []
        if "+" in name and name not in (*self.source.names, *others):
            parts = [self._find(part, sessions, required) for part in name.split("+")]
            return np.array(
                ["_".join(filter(None, row)) for row in zip(*parts, strict=True)], object
            )
        if matching(self.source.names, name):
            return self._own(name)
        if self.metadata and matching(others, name):
            column = find_column(others, name, self.metadata.path)
            return self.metadata.column(column, sessions, required)
        where = f"{self.source.path}" + (f" (with {self.metadata.path})" if self.metadata else "")
        return self._own(find_column([*self._fields, *others, *self.source.names], name, where))

    def role(self, name: str, sessions: np.ndarray | None = None) -> np.ndarray:
        texts = self._find(name, sessions)
        if (blank := texts == "").any():
            raise InputError(
                f"{self.source.path}: '{name}' is empty for "
                f"{listing(self.source.origins[blank], MOST_NAMED)}. Fill it in for each (a merged "
                "cell counts for its first row only), or remove them."
            )
        return np.array([normalize("NFC", text) for text in texts], object)

    def _split_ids(self) -> None:
        """Take fields from the IDs, by the user's pattern or else by the BIDS convention."""
        pattern, ids = self.options.pattern, self._ids
        if pattern and not self.options.id and matching(self.source.names, self.item_name or ""):
            ids, self.item_name = self._own(self.item_name or ""), None
        elif ids is None and len(self._id_columns) == 1 and (pattern or not self.item_name):
            ids = self.source.column(self._id_columns[0])
            self.used.update(self._id_columns * bool(pattern))
        if not pattern:
            rows = [None] if ids is None or self.item_name else conventional_fields(list(ids))
            if all(row and "session" in row for row in rows) and not self.metadata:
                self._take_fields(ids, rows)
            return
        if ids is None:
            raise InputError(f"{self.source.path}: say which column the pattern is for, with id=.")
        matches = list(map(compile_pattern(pattern).fullmatch, ids))
        if misfits := [text for text, match in zip(ids, matches, strict=True) if not match]:
            raise InputError(
                f"{self.source.path}: {listing(misfits, MOST_NAMED)} do not fit "
                f"pattern={pattern}. Correct them, or the pattern."
            )
        self._take_fields(ids, [match.groupdict() for match in matches if match])

    def _take_fields(self, ids: np.ndarray | None, rows: Sequence) -> None:
        self._ids, self._fields = ids, as_columns(rows)
        parts = " and ".join(f"{key} '{text}'" for key, text in rows[0].items())
        self.notes.append(f"Split the IDs: the first gives {parts}.")

    def _join(self, metadata: Metadata) -> None:
        keys = {} if self._ids is None else {self.options.id or "": self._ids}
        if not self.options.id or self._fields:
            named = [self.item_name or "", self.options.join or ""]
            columns = [found for name in named for found in matching(self.source.names, name)]
            keys |= {name: self.source.column(name) for name in (*columns, *self._id_columns)}
            fields = named_like(self._fields, SUBJECT, ID)
            keys |= {name: self._fields[name] for name in fields} | dict(self.source.keys)
        self.used.add(metadata.join(keys, len(self.source.origins)))

    def _guess_items(self) -> np.ndarray:
        if found := named_like(self._fields, SUBJECT):
            return self.role(found[0])
        places = [self.source.item_guesses, self.metadata.names if self.metadata else []]
        tiers = [named_like(names, kind) for kind in (SUBJECT, ID) for names in places]
        if len(self._id_columns) > 1:  # These two words also mean a class and a question.
            first = self.source.item_guesses[0]
            tiers[0] = [n for n in tiers[0] if n == first or plain(n) not in ("target", "item")]
        found = next(filter(None, tiers), [])
        if len(found) > 1:
            raise InputError(
                f"{self.source.path}: {listing(found)} could each name the subject. "
                "Choose one with item=."
            )
        if found:
            self.item_name = found[0]
            self.notes.append(f"Took the column '{found[0]}' as the item; item= names another.")
            return self.role(found[0])
        if self._ids is not None and all(self._ids) and not self.metadata:
            items, self._ids = self._ids, None
            self.notes.append("Took the row names as the items.")
            return items
        raise InputError(
            f"{self.source.path}: nothing plainly names the subject. Name its column with item=, "
            f"or give a table of labels with metadata=.{self.candidates()}"
        )

    def _guess_sessions(self, items: np.ndarray) -> np.ndarray | None:
        if "session" in self._fields and (
            "run" not in self._fields or len(set(self._fields["session"])) > 1
        ):
            return self.role("session")
        others = self.metadata.names if self.metadata else []
        for names in (self._fields, self.source.session_guesses, others):
            # Duplicates are an error, so a guess that cannot be overruled must mostly avoid them.
            is_final = names is others or not self.source.can_exclude
            fewest = max(len(set(items)), is_final * len(items) // 2)
            found, was_used = [], set(self.used)
            for name in set(named_like(names, SESSION)) - was_used:
                with suppress(InputError):  # Incomplete, or a row per session joined by subject.
                    texts = self.role(name)
                    pairs = set(zip(items, texts, strict=True))
                    found += [name] * (len(pairs) > fewest and len(set(texts)) < len(texts))
            self.used = was_used
            if len(found) == 1:
                self.notes.append(f"Took '{found[0]}' as the session; session= names another.")
                return self.role(found[0])
        return None

    def _check_spelling(self, texts: Sequence[str] | np.ndarray) -> None:
        """Labels are text, so 'S1' is not 's1'. But a spelling used only once is likely a slip."""
        times = Counter(texts)
        folded = {text: normalize("NFKC", text).rstrip(".").casefold() for text in times}
        loose, typed = Counter(map(loose_id, folded.values())), Counter(folded.values())
        alike = sorted(
            (text for text in times if loose[loose_id(folded[text])] > 1), key=folded.__getitem__
        )
        slips = [text for text in alike if times[text] == 1 and typed[folded[text]] > 1]
        if slips and self.options.loose_ids is not False:
            raise InputError(
                f"{self.source.path}: {listing(alike, MOST_NAMED)} differ only in how they are "
                "typed. Spell them alike, or add loose_ids=false if they really are different."
            )
        if alike:
            self.notes.append(f"{listing(alike)} look alike, but count as different.")


def noted(data: Measurements, *notes: str) -> Measurements:
    return replace(data, notes=data.notes + notes)
