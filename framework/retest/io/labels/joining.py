"""Joins a second table, such as a sample sheet or phenotypes, by ID."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from retest.data.names import ID, SESSION, SUBJECT, loose_id, named_like, plain, r_name, strict_id
from retest.errors import InputError
from retest.io.formats import read_table
from retest.io.options import ReadOptions
from retest.io.tables.numbers import MISSING
from retest.utils.text import MOST_NAMED, count, listing


class Metadata:
    """The rows of a second table that belong to each measurement."""

    def __init__(self, options: ReadOptions) -> None:
        self.path, self._options = Path(options.metadata or ""), options
        self.table = read_table(self.path, options.for_side_files)
        self.table.require_header()
        self.names = self.table.names
        self._columns = self.table.all_text().T.copy()
        self._form = loose_id if options.loose_ids else strict_id
        self._keys: list[str] = []
        self._rows: list[list[int]] = []
        self.notes = list(self.table.notes)

    def knows(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """Which of these IDs are in the column that holds most of them."""
        self._undo_r(ids)
        wanted = list(map(loose_id, ids))
        columns = (set(map(loose_id, column)) - {""} for column in self._columns)
        return max((np.array([text in known for text in wanted]) for known in columns), key=np.sum)

    def _undo_r(self, ids: Sequence[str] | np.ndarray) -> None:
        """Spell a column as R spells names, if that is how the data have it and no two collide."""
        wanted = set(ids)
        for name, column in zip(self.names, self._columns, strict=True):
            texts = set(column) - {""}
            spelled = {text: r_name(text) for text in texts}
            found = set(spelled.values())
            if len(found) == len(texts) and len(found & wanted) > len(texts & wanted):
                changed = next(text for text in column if text and spelled[text] != text)
                self.notes.append(
                    f"Matched '{name}' of {self.path.name} as R spells names: '{changed}' is "
                    f"'{spelled[changed]}'."
                )
                column[:] = [spelled.get(text, "") for text in column]

    def take(self, kept: np.ndarray) -> None:
        """Keep only these of the measurements that were joined."""
        self._keys, self._rows = [self._keys[at] for at in kept], [self._rows[at] for at in kept]

    def join(self, keys: Mapping[str, np.ndarray], size: int) -> str:
        """Join on the best fitting of `keys`, and return its name. With none, join by position."""
        if not keys:
            if size != len(self.table.rows):
                raise InputError(
                    f"{self.path} has {count(len(self.table.rows), 'row')} for "
                    f"{count(size, 'measurement')} that have no IDs. Give it a row for each, in "
                    "order, or name the data's ID column with id=."
                )
            self._keys, self._rows = list(self.table.origins), [[row] for row in range(size)]
            self.notes.append(f"Matched the rows of {self.path.name} by position.")
            return ""
        for texts in keys.values():
            self._undo_r(texts)
        key, column = self._best_pair(keys)
        rows = defaultdict(list)
        for row, text in enumerate(self._columns[column]):
            rows[self._form(text)].append(row)
        self._keys = list(keys[key])
        self._rows = [rows.get(self._form(text), []) if text else [] for text in self._keys]
        spelled = {loose_id(text): text for text in self._columns[column]}
        if near := [text for text in self._unmatched() if text and loose_id(text) in spelled]:
            raise InputError(
                f"{self.path}: {count(len(near), 'ID')} of column '{self.names[column]}' match the "
                f"data but for leading zeros or letter case, as '{spelled[loose_id(near[0])]}' and "
                f"'{near[0]}' do. Add loose_ids=true if they are the same."
            )
        if len(set(map(self._form, self._keys))) < len(set(map(strict_id, self._keys))):
            raise InputError(
                f"{self.path}: loose_ids=true would give different IDs in the data the same row. "
                "Spell the IDs alike in both, and leave it out."
            )
        loosely = ", regardless of leading zeros and letter case" if self._options.loose_ids else ""
        self.notes.append(f"Joined {self.path.name} on its column '{self.names[column]}'{loosely}.")
        return key

    def rows(self, column: int, sessions: np.ndarray | None, required: bool) -> np.ndarray:
        """The row with each measurement's value, or -1. One given once holds for the whole ID."""
        name, cells = self.names[column], self._columns[column]
        if unmatched := self._unmatched():
            lacks = f"{self.path} has no row for {listing(unmatched, MOST_NAMED)}."
            if required:
                raise InputError(
                    f"{lacks} Add them, or leave them out of the data, as with where= or exclude=."
                )
            self.notes.append(lacks)

        def stated(rows: list[int]) -> list[int]:
            texts = {cells[row]: row for row in rows}
            given = texts.keys() - MISSING or (texts.keys() & {"NA"} if required else ())
            return [texts[text] for text in given]

        found = [stated(rows) for rows in self._rows]
        if any(len(values) > 1 for values in found):
            found = [stated(rows) for rows in self._rows_by_session(sessions)]
        torn = dict.fromkeys(key for key, v in zip(self._keys, found, strict=True) if len(v) > 1)
        if torn:
            raise InputError(
                f"{self.path} gives more than one '{name}' for {listing(torn, MOST_NAMED)}. Keep "
                "one row for each, or add a column 'session' that holds the data's sessions."
            )
        return np.array([rows[0] if rows else -1 for rows in found])

    def _unmatched(self) -> list[str]:
        pairs = zip(self._keys, self._rows, strict=True)
        return list(dict.fromkeys(key for key, rows in pairs if not rows))

    def _rows_by_session(self, sessions: np.ndarray | None) -> list[list[int]]:
        if sessions is not None:
            wanted = [loose_id(session) for session in sessions]
            for name, column in zip(self.names, self._columns, strict=True):
                stated = [loose_id(text) for text in column]
                named = SESSION.fullmatch(plain(name)) or name == self._options.session
                if named and set(wanted) <= set(stated):
                    return [
                        [row for row in rows if stated[row] == session]
                        for rows, session in zip(self._rows, wanted, strict=True)
                    ]
        return self._rows

    def _best_pair(self, keys: Mapping[str, np.ndarray]) -> tuple[str, int]:
        chosen = self.names[self.table.find(self._options.join)] if self._options.join else None
        like_ids = named_like(self.names, SUBJECT, ID)
        fits = {}
        for column, name in enumerate(self.names):
            known = set(map(loose_id, self._columns[column]))
            for key, texts in keys.items():
                wanted = set(map(loose_id, set(texts)))
                same_name = plain(key) == plain(name)
                # Small whole numbers would also match ages or row numbers.
                plausible = same_name or name in like_ids or (column == 0 and not like_ids)
                is_open = not chosen and (plausible or not all(map(str.isdigit, wanted)))
                if is_open or name == chosen:
                    share = len(wanted & known) / len(wanted)
                    fits[key, column] = (share > 0.5, same_name, share, len(wanted), plausible)
        best = max(fits, key=fits.__getitem__, default=None)
        if best is None or not fits[best][2]:
            examples = listing(dict.fromkeys(texts[0] for texts in keys.values()))
            raise InputError(
                f"{self.path} has no ID column with the data's IDs, such as {examples}. Name its "
                "column with join=, and the data's with id=."
            )
        return best
