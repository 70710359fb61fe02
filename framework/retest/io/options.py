"""The options that say how to read measurements."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

from retest.errors import InputError
from retest.interfaces import Denoising, Extractor, Reader
from retest.options import choice, option
from retest.registry import resolve

Missing = Literal["stop", "drop_features", "drop_measurements", "median"]
Aggregate = Literal["mean", "median", "sd", "sum", "count", "min", "max"]
_STAGES = ("extractor", "detrend", "global_signal", "confounds", "band_pass")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How files become measurements. A task that reads them inherits these options."""

    item: str | None = option(None, "The column that names the subject. Default: a plain ID.")
    session: str | None = option(None, "The column that names the repeat; a+b joins two.")
    runs: str | None = option(None, "The column of runs within a session. They are not retests.")
    strata: str | None = option(None, "The column of sites or batches to compare within.")
    cluster: str | None = option(None, "The column of families, or other groups of related items.")
    exclude: tuple[str, ...] = option(
        (), "Columns, features or nodes to leave out; * is a wildcard."
    )
    include: tuple[str, ...] = option((), "Columns to keep although they look like labels.")
    missing: Missing = option("stop", "What to do about missing values.")
    missing_codes: tuple[str, ...] = option((), "Numbers that stand for a gap, as [-99]; or none.")
    feature: str | None = option(None, "Long table: the column that names the feature.")
    value: str | None = option(None, "The one column that holds the measured value.")
    session_columns: tuple[str, ...] = option((), "A row per subject: its repeats' columns.")
    levels: tuple[str, ...] = option((), "Categories: their order, as [mild,moderate,severe].")
    transpose: bool | None = option(None, "Whether samples (or time points) are the columns.")
    id: str | None = option(None, "The column that names each measurement.")
    pattern: str | None = option(None, "Labels within IDs or file paths: '{item}_{session}'.")
    metadata: Path | None = option(None, "A second table of labels, such as a sample sheet.")
    join: str | None = option(None, "The ID column of the metadata. Default: the one that fits.")
    loose_ids: bool | None = option(None, "Match labels regardless of leading zeros and case.")
    part: str | None = option(None, "The sheet, variable or layer to read.")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark, if in doubt.")
    encoding: str | None = option(None, "Of text files, as shift_jis. Default: Unicode or cp1252.")
    reader: Reader | None = choice("reader", None, "The file format. Default: by suffix.")

    header: int | bool | None = option(None, "The row of column names, from 1; or true or false.")
    skip: int | tuple[int, ...] = option(0, "So many rows at the top to skip, or the rows [2,3].")
    columns: tuple[str, ...] = option((), "A name for each column, or those of the header to read.")
    totals: Literal["drop", "keep"] | None = option(None, "For rows that may be totals or means.")
    where: tuple[str, ...] = option((), "The rows to keep: site:A, 'site:A|B', '[ok:1,rt:>0.1]'.")
    by: str | None = option(None, "The column for each of whose groups to give a result.")
    by_group: str | None = option(None, "One group of by=. Default: each in turn.")
    aggregate: Aggregate | None = option(None, "Trials: how their value= becomes a measurement.")
    contrast: str | None = option(None, "Trials: one condition less another, as condition:A-B.")
    number_sessions: tuple[str, ...] = option(
        (), "Number each item's visits: true (by date or number), rows, or their names in order."
    )

    files: str | None = option(None, "Folder: read only the files that match, as '*_bold.tsv'.")
    content: Literal["edges", "matrix", "series", "values"] | None = option(
        None, "Folder: what each file holds. Default: by its shape."
    )
    nodes: int | None = option(None, "Edge lists: the number of nodes, if some never occur.")
    directed: bool = option(False, "Connectomes: keep a-b and b-a as two features.")
    mask: Literal["common", "all"] | Path | None = option(
        None, "Images: use the voxels where this image is not zero; or those never 0; or all."
    )

    extractor: Extractor | None = choice(
        "extractor", None, "Time series: the features to take. Default: correlation."
    )
    detrend: bool = option(False, "Time series: remove a linear trend.")
    confounds: str | None = option(None, "Time series: the confounds beside each, as 'rp_*.txt'.")
    confound_columns: tuple[str, ...] = option((), "Time series: which confounds. Default: all.")
    global_signal: bool = option(False, "Time series: regress out the mean of the regions.")
    band_pass: tuple[float, ...] = option((), "Time series: the band to keep in Hz, [0.01,0.1].")
    tr: float | None = option(None, "Time series: seconds between time points, for band_pass.")
    windows: int = option(1, "Time series: cut each into this many repeats.")

    def alternatives(self, stage: str) -> tuple[Any, ...]:
        """The values to try for an option of the extraction."""
        return (getattr(self, stage),)

    def extractions(self) -> list[tuple[dict[str, str], Extractor, Denoising]]:
        """Each way to take features from time series, with the options that set it apart."""
        found, varied = [], [stage for stage in _STAGES if len(self.alternatives(stage)) > 1]
        for values in product(*map(self.alternatives, _STAGES)):
            chosen = dict(zip(_STAGES, values, strict=True))
            stages = {stage: _spelled(chosen[stage]) for stage in varied}
            extractor: Extractor = resolve("extractor", chosen.pop("extractor") or "correlation")
            found.append((stages, extractor, Denoising(**chosen, tr=self.tr)))
        return found

    @property
    def confound_globs(self) -> list[str]:
        return list(filter(None, self.alternatives("confounds")))

    @property
    def for_series(self) -> list[str]:
        """The options in use that only time series take."""
        used = [stage for stage in _STAGES if any(self.alternatives(stage))]
        used += ["windows"] if self.windows > 1 else []
        return used if self.tr is None else [*used, "tr"]

    @property
    def for_side_files(self) -> "ReadOptions":
        """The options that also hold for metadata and confounds."""
        return ReadOptions(decimal=self.decimal, encoding=self.encoding)

    @property
    def lays_out(self) -> list[str]:
        """The options in use that say where a table lies among the rows of a file."""
        used = [name for name in ("skip", "columns") if getattr(self, name)]
        return used if self.header is None else ["header", *used]

    @property
    def rows_above(self) -> int:
        """How many of a file's first rows are known to be no part of the table."""
        above = self.skip if isinstance(self.skip, int) else 0
        return max(above, self.header - 1 if type(self.header) is int else 0)

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Refuse the first of these options that is set."""
        for name in names:
            if getattr(self, name) or (name == "header" and self.header is not None):
                raise InputError(f"{name}= cannot be used: {why}.")

    def refuse_for_one_table(self, path: Path) -> None:
        """Refuse the options that need a file, or a slice of an array, per measurement."""
        names = ("files", "content", "nodes", "directed", "mask")
        if used := [name for name in names if getattr(self, name)] + self.for_series:
            raise InputError(f"{path} is one table, and {used[0]}= is for a file per measurement.")

    def check_reading(self) -> None:
        """Refuse options that contradict each other."""
        if self.windows < 1:
            raise InputError("windows= must be at least 1.")
        if self.confound_columns and not self.confound_globs:
            raise InputError("confound_columns= needs confounds=.")
        if self.session and self.session_columns:
            raise InputError("Give session= or session_columns=, not both.")
        self._check_tables()
        if self.for_series and self.content not in (None, "series"):
            used = ", ".join(self.for_series)
            raise InputError(f"{used}: only time series take this, not content={self.content}.")
        if self.for_series:
            self.extractions()  # Each checks itself, before any file is read.

    def _check_tables(self) -> None:
        needs = {
            "join": "metadata",
            "by_group": "by",
            "contrast": "aggregate",
            "aggregate": "value",
        }
        for name, needed in needs.items():
            if getattr(self, name) and not getattr(self, needed):
                raise InputError(f"{name}= needs {needed}=.")
        if self.value in self.exclude:
            raise InputError(f"value= and exclude= both name '{self.value}'. Leave one out.")
        if self.session_columns:
            others = ("feature", "value", "aggregate", "number_sessions")
            self.refuse(others, "session_columns= already names the values and their sessions")
        if type(self.header) is int and self.header < 1:
            raise InputError("Rows count from 1: give header=1 for the first, or header=false.")
        first = range(1, self.skip + 1) if isinstance(self.skip, int) else self.skip
        if (self.skip < 0) if isinstance(self.skip, int) else min(first, default=1) < 1:
            raise InputError("skip= takes a number of rows, or a list of rows counted from 1.")
        if type(self.header) is int and self.header in first:
            raise InputError(
                f"skip= covers row {self.header}, which header= names. Both count from the top of "
                "the file; header=true is the first row that is not skipped."
            )


def _spelled(value: Any) -> str:
    if isinstance(value, Extractor):
        return value.label
    if isinstance(value, tuple):
        return "[" + ",".join(f"{number:g}" for number in value) + "]"
    return str(value).lower() if isinstance(value, bool) else value or "null"
