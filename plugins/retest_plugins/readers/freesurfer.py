"""FreeSurfer's tables of statistics, and its values at each vertex."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from retest.interfaces import (
    Array,
    InputError,
    Quantities,
    Reader,
    Vertices,
    is_number,
    read_text,
)

if TYPE_CHECKING:
    import pandas as pd

_LABELS, _MAIN = ("Index", "SegId", "StructName"), ("ThickAvg", "Mean")
# Some versions leave out the comma after a measure's short name.
_MEASURE = re.compile(r"#\s*Measure\s+[^,]*,\s*([^,\s]+).*,\s*([^,\s]+)\s*,[^,]*")
_CURV_MAGIC, _CURV_HEADER = b"\xff\xff\xff", 15


@dataclass(frozen=True)
class FreeSurferStats(Reader):
    """A .stats file of mri_segstats or mris_anatomical_stats, with its header's measures."""

    name = "freesurfer_stats"
    suffixes = (".stats",)
    combines = True

    encoding: str | None = None

    def recognises(self, path: Path, start: bytes) -> bool:
        signs = rb"^# (ColHeaders .*StructName|generating_program mris?_(seg|anatomical_)stats)"
        return start.startswith(b"#") and re.search(signs, start, re.MULTILINE) is not None

    def read(self, path: Path) -> "pd.DataFrame":
        import pandas as pd

        found = self.read_quantities(path)
        return pd.DataFrame(found.columns or [found.overall])

    def read_quantities(self, path: Path) -> Quantities:
        names: list[str] = []
        rows, overall, stated = [], {}, None
        for number, line in enumerate(read_text(path, self.encoding).split("\n"), 1):
            words = line.strip().removeprefix("#").split()
            if not line.lstrip().startswith("#"):
                if words and names and len(words) != len(names):
                    raise InputError(
                        f"{path}, row {number} has {len(words)} cells for {len(names)} columns. "
                        "Check that the file is whole."
                    )
                rows += [words] if words and names else []
            elif words[:1] == ["ColHeaders"]:
                names = words[1:]
            elif words[:1] == ["NRows"]:
                stated = int(words[1])
            elif (measure := _MEASURE.fullmatch(line.strip())) and is_number(measure[2]):
                overall[measure[1]] = float(measure[2])
        if not (rows or overall):
            raise InputError(
                f"{path} has neither a '# ColHeaders' table nor '# Measure' lines. If it is "
                "another kind of table, add reader=text."
            )
        if stated not in (None, len(rows)) or (names and not rows):
            raise InputError(f"{path} is cut short, at {len(rows)} rows. Write it again.")
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        # Unless it counts voxels of a segmentation, no one column is the file's result.
        of_volumes = "Volume_mm3" in names and "Mean" not in names
        return Quantities(
            "FreeSurfer",
            columns,
            "StructName" if "StructName" in names else "SegId",
            sorted((name for name in names if name not in _LABELS), key=lambda n: n not in _MAIN),
            "Volume_mm3" if of_volumes else None,
            overall,
        )


@dataclass(frozen=True)
class Morphometry(Reader):
    """A value at each vertex in FreeSurfer's 'curv' format, as in lh.thickness."""

    name = "morphometry"
    suffixes = (".thickness", ".area", ".curv", ".sulc", ".volume")

    def recognises(self, path: Path, start: bytes) -> bool:
        size = _CURV_HEADER + 4 * int.from_bytes(start[3:7])
        return start.startswith(_CURV_MAGIC) and path.stat().st_size == size

    def read(self, path: Path) -> Array:
        from nibabel.freesurfer.io import read_morph_data

        with path.open("rb") as file:
            if not self.recognises(path, file.read(_CURV_HEADER)):
                raise InputError(
                    f"{path} is not a whole FreeSurfer morphometry file. If it is text, add "
                    "reader=text."
                )
        values = read_morph_data(path).astype("f4")
        return Array(values, space=Vertices(values.shape, form="curv"), holds="values")
