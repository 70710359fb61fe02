"""The data files of SPSS, Stata and SAS, with their labels, missing codes and dates."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from retest.interfaces import Reader, check_values, import_extra, listing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class _ReadStat(Reader):
    codes: bool = False
    """Keep every labelled column as its numbers."""
    encoding: str | None = None

    functions: ClassVar[Mapping[str, str]]
    """pyreadstat's reader for each suffix, the usual one first."""
    calendars: ClassVar[Mapping[str, tuple[str, str, int]]]
    """For the date formats that pyreadstat leaves as numbers: the epoch, unit and units a step."""

    def read(self, path: Path) -> "pd.DataFrame":
        name = self.functions.get(path.suffix.lower(), next(iter(self.functions.values())))
        read = getattr(import_extra("pyreadstat", "statfiles", path), name)
        given: dict[str, Any] = {"encoding": self.encoding} if self.encoding else {}
        # Only when asked to keep SPSS's missing codes does it say what they are.
        declared = {"user_missing": True} if name == "read_sav" else {}
        _, about = read(path, metadataonly=True, **given, **declared)
        rows = max(about.number_rows or 0, 0)
        check_values(path, rows * about.number_columns, bytes_each=48, rows=rows)
        frame, _ = read(path, **given)

        for column, shown in about.original_variable_types.items():
            for pattern, (epoch, unit, step) in self.calendars.items():
                if frame[column].dtype.kind in "if" and re.match(pattern, shown or ""):
                    frame[column] = _dates(frame[column].to_numpy(float), epoch, unit, step)
        notes = (
            []
            if self.codes
            else apply_labels(frame, _labels(about), about.variable_measure, self.name)
        )
        if about.missing_ranges:
            notes.append(
                f"Took the declared missing codes of {listing(about.missing_ranges)} as gaps."
            )
        frame.attrs["notes"] = notes
        return frame


@dataclass(frozen=True)
class Spss(_ReadStat):
    """An SPSS data file. Its user-missing codes are gaps."""

    name = "spss"
    suffixes = (".sav", ".zsav", ".por")
    functions: ClassVar = {".sav": "read_sav", ".por": "read_por"}
    calendars: ClassVar = {"[AEJS]?DATE|MOYR|QYR|WKYR|YMDHMS": ("1582-10-14", "s", 1)}


@dataclass(frozen=True)
class Stata(_ReadStat):
    """A Stata data file. The codes .a to .z are gaps."""

    name = "stata"
    suffixes = (".dta",)
    functions: ClassVar = {".dta": "read_dta"}
    calendars: ClassVar = {
        "%-?t[cC]": ("1960-01-01", "ms", 1),
        "%-?t?d": ("1960-01-01", "D", 1),
        "%-?tm": ("1960-01", "M", 1),
        "%-?tq": ("1960-01", "M", 3),
        "%-?th": ("1960-01", "M", 6),
        "%-?tw": ("1960", "W", 1),
    }


@dataclass(frozen=True)
class Sas(_ReadStat):
    """A SAS data set or transport file. Its special missing values are gaps."""

    name = "sas"
    suffixes = (".sas7bdat", ".xpt")
    functions: ClassVar = {".sas7bdat": "read_sas7bdat", ".xpt": "read_xport"}
    calendars: ClassVar = {
        "DATETIME|DATEAMPM|DT[A-Z]|NLDATM|(E|B|IS)8601D[TNZ]": ("1960-01-01", "s", 1),
        "DATE|DDMMYY|MMDDYY|MMYY|MONYY|YY|JULIAN|W(EEK|ORD)DAT|NLDATE|(E|B|IS)8601DA": (
            "1960-01-01",
            "D",
            1,
        ),
    }


def apply_labels(
    frame: "pd.DataFrame", labels: Mapping[str, Mapping], levels: Mapping[str, str], reader: str
) -> list[str]:
    """Put the labels in place of the codes of categories, and say what was done.

    Codes are scores if the file calls them ordinal or a scale, if some have no label, or if
    several columns share the labels, as a questionnaire's items do.
    """
    shared = Counter(frozenset(each.items()) for each in labels.values())
    named, scored = [], []
    for column, label_of in labels.items():
        used = [label_of.get(code) for code in frame[column].dropna().unique()]
        if not any(used) or frame[column].dtype.kind not in "iuf":
            continue
        is_score = levels.get(column) in ("ordinal", "scale")
        is_score |= shared[frozenset(label_of.items())] > 1
        if is_score or not all(used) or len(set(used)) < len(used):
            scored.append(column)
        else:
            named.append(column)
            frame[column] = frame[column].map(label_of)
    notes = []
    if named:
        notes.append(
            f"Read {listing(named)} by their value labels. "
            f"To keep the codes: reader={reader} reader.codes=true"
        )
    if scored:
        notes.append(f"Read {listing(scored)} as numbers, although their values have labels.")
    return notes


def _labels(about: Any) -> dict[str, Mapping]:
    return {name: labels for name, labels in about.variable_value_labels.items() if labels}


def _dates(steps: np.ndarray, epoch: str, unit: str, step: int) -> np.ndarray:
    if unit == "W":  # Stata's year has 52 weeks, of which the first starts on 1 January.
        years, days = (steps // 52).astype("timedelta64[Y]"), steps % 52 * 7
        dates = (np.datetime64(epoch) + years).astype("datetime64[D]") + days.astype("m8[D]")
    else:
        dates = np.datetime64(epoch) + (steps * step).astype(f"timedelta64[{unit}]")
    return np.where(np.isnan(steps), "", np.datetime_as_string(dates, "auto"))
