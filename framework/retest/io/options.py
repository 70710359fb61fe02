"""The options that say how to read measurements."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from retest.errors import InputError
from retest.interfaces import Reader
from retest.options import choice, option


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How files become measurements. A task that reads them inherits these options."""

    item: str | None = option(None, "The column that names the subject. Default: a plain ID.")
    session: str | None = option(None, "The column that names the repeat; a+b joins two.")
    strata: str | None = option(None, "The column of sites or batches to compare within.")
    cluster: str | None = option(None, "The column of families, or other groups of related items.")
    exclude: tuple[str, ...] = option((), "Columns that are not features; * is a wildcard.")
    include: tuple[str, ...] = option((), "Columns to keep although they look like labels.")
    missing: Literal["stop", "drop_features", "drop_measurements", "median"] = option(
        "stop", "What to do about missing values."
    )
    feature: str | None = option(None, "Long table: the column that names the feature.")
    value: str | None = option(None, "The one column that holds the measured value.")
    session_columns: tuple[str, ...] = option((), "A row per subject: its repeats' columns.")
    transpose: bool | None = option(None, "Whether samples (or time points) are the columns.")
    id: str | None = option(None, "The column that names each measurement.")
    pattern: str | None = option(None, "Labels within IDs or file paths: '{item}_{session}'.")
    metadata: Path | None = option(None, "A second table of labels, such as a sample sheet.")
    join: str | None = option(None, "The ID column of the metadata. Default: the one that fits.")
    loose_ids: bool | None = option(None, "Join IDs regardless of leading zeros and letter case.")
    part: str | None = option(None, "The sheet, variable or layer to read.")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark, if in doubt.")
    reader: Reader | None = choice("reader", None, "The file format. Default: by suffix.")

    files: str | None = option(None, "Folder: read only the files that match, as '*_bold.tsv'.")
    content: Literal["edges", "matrix", "series", "values"] | None = option(
        None, "Folder: what each file holds. Default: by its shape."
    )
    nodes: int | None = option(None, "Edge lists: the number of nodes, if some never occur.")
    directed: bool = option(False, "Connectomes: keep a-b and b-a as two features.")
    mask: Path | None = option(None, "Images: use the voxels where this image is not zero.")

    detrend: bool = option(False, "Time series: remove a linear trend.")
    confounds: str | None = option(None, "Time series: the confounds beside each, as 'rp_*.txt'.")
    confound_columns: tuple[str, ...] = option((), "Time series: which confounds. Default: all.")
    global_signal: bool = option(False, "Time series: regress out the mean of the regions.")
    band_pass: tuple[float, ...] = option((), "Time series: the band to keep in Hz, [0.01,0.1].")
    tr: float | None = option(None, "Time series: seconds between time points, for band_pass.")
    windows: int = option(1, "Time series: cut each into this many repeats.")

    @property
    def for_series(self) -> list[str]:
        """The options in use that only time series take."""
        names = ("detrend", "confounds", "global_signal", "band_pass")
        return [name for name in names if getattr(self, name)] + ["windows"] * (self.windows > 1)

    @property
    def for_folders(self) -> list[str]:
        """The options in use that need a file, or a slice of an array, per measurement."""
        names = ("files", "content", "nodes", "directed", "mask")
        return [name for name in names if getattr(self, name)] + self.for_series

    def check_reading(self) -> None:
        """Refuse options that contradict each other."""
        band = self.band_pass
        rules = {
            "windows= must be at least 1.": self.windows >= 1,
            "confound_columns= needs confounds=.": self.confounds or not self.confound_columns,
            "band_pass= takes two rising frequencies in Hz, as in [0.01,0.1].": not band
            or (len(band) == 2 and 0 <= band[0] < band[1]),
            "band_pass= needs tr=, the seconds between time points.": not band
            or (self.tr or 0) > 0,
            f"{', '.join(self.for_series)}: only time series take this, not "
            f"content={self.content}.": not self.for_series or self.content in (None, "series"),
            "Give session= or session_columns=, not both.": not (
                self.session and self.session_columns
            ),
        }
        for message, holds in rules.items():
            if not holds:
                raise InputError(message)
