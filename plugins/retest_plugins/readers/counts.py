"""One sample's counts, as programs for RNA-seq write them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from retest.interfaces import (
    InputError,
    Quantities,
    Reader,
    is_number,
    listing,
    read_bytes,
    read_text,
)

if TYPE_CHECKING:
    import pandas as pd


class _Format(NamedTuple):
    program: str
    key: str
    measured: tuple[str, ...]
    """The main result first. Empty if the columns are named after the samples."""
    others: tuple[str, ...] = ()


_RSEM = ("expected_count", "TPM", "FPKM")
_FORMATS = (
    _Format("salmon", "Name", ("NumReads", "TPM"), ("Length", "EffectiveLength")),
    _Format("kallisto", "target_id", ("est_counts", "tpm"), ("length", "eff_length")),
    _Format("RSEM", "transcript_id", (*_RSEM, "IsoPct"), ("length", "effective_length")),
    _Format("RSEM", "gene_id", _RSEM, ("length", "effective_length")),
    _Format("featureCounts", "Geneid", (), ("Chr", "Start", "End", "Strand", "Length")),
    _Format("STAR", "gene_id", ("unstranded", "stranded_first", "stranded_second")),  # the GDC's
)
_STAR = _Format("STAR", "gene", ("unstranded", "forward", "reverse"))
_HTSEQ = _Format("htseq-count", "gene", ())
_LONG_TEXTS = {"Chr", "Start", "End", "Strand", "transcript_id(s)"}

_STAR_TALLIES = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
_OLD_HTSEQ = ["no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"]
_DEXSEQ = ["_ambiguous", "_ambiguous_readpair_position", "_empty", "_lowaqual", "_notaligned"]
_HTSEQ_TALLIES = [*(f"__{name}" for name in _OLD_HTSEQ), *_OLD_HTSEQ, *_DEXSEQ]
_TALLIES = {"STAR": _STAR_TALLIES, "htseq-count": _HTSEQ_TALLIES}
_HTSEQ_SIGN = re.compile(rb'(?m)(^|\r)"?((__)?no_feature|_lowaqual)\b')
_COUNT = re.compile(r"(?i)[-+<]?(\d.*|inf|infinity)|na|nan|n/a|#.*|\W+")
_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_TOP_LINES, _TOP_BYTES, _WIDEST = 12, 2**16, 12


class _Layout(NamedTuple):
    format: _Format
    separator: str
    names: list[str]
    skipped: int
    """The lines above the first row of counts."""


@dataclass(frozen=True)
class Counts(Reader):
    """The output of salmon, kallisto, RSEM, featureCounts, htseq-count or STAR for one sample."""

    name = "counts"
    suffixes = tuple(
        suffix + packed
        for suffix in (".sf", ".genes.results", ".isoforms.results")
        for packed in ("", ".gz")
    )
    side_files = (
        *("aux_info/*", "libParams/*", "logs/*"),  # salmon
        *("bs_abundance_*", "abundance.h5"),  # kallisto
        "*.stat/*",  # RSEM
        *("*.summary", "*.jcounts"),  # featureCounts
        *("*SJ.out.tab", "*Log.out", "*Log.*.out", "*_STAR*/*"),
    )

    encoding: str | None = None

    def recognises(self, path: Path, start: bytes) -> bool:
        if not (layout := _layout(start)):
            return False
        if layout.format is not _HTSEQ:
            return True
        text = self._utf8(path)  # Only its tallies, which come last, tell it from any other list.
        at = max(text.rfind(b"no_feature"), text.rfind(b"_lowaqual"))
        return at >= 0 and _HTSEQ_SIGN.search(text, max(at - 4, 0)) is not None

    def read(self, path: Path) -> "pd.DataFrame":
        import pandas as pd

        found = self.read_quantities(path)
        frame = pd.DataFrame({name: cells.to_pandas() for name, cells in found.columns.items()})
        frame.attrs["notes"] = found.notes
        return frame

    def read_quantities(self, path: Path) -> Quantities:
        import pyarrow as pa
        import pyarrow.compute as pc
        from pyarrow import csv as arrow_csv

        text = self._utf8(path)
        if not (layout := _layout(text[:_TOP_BYTES])):
            programs = dict.fromkeys(known.program for known in (*_FORMATS, _HTSEQ))
            raise InputError(
                f"{path} does not have the columns of {listing(programs)}. If it is another kind "
                "of table, add reader=text."
            )
        (program, key, measured, others), separator, names, skipped = layout
        # A file without tabs was saved again, and the core knows how people write numbers.
        texts = [key] if separator == "\t" else names
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(use_threads=False, skip_rows=skipped, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, invalid_row_handler=_stray_row),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(texts, pa.string()),
                include_columns=[name for name in names if name not in _LONG_TEXTS],
            ),
        )
        unwanted = pc.is_in(table[key], pa.array(["", *_TALLIES.get(program, ())]))
        tallies = list(filter(None, table[key].filter(unwanted).to_pylist()))
        if pc.any(unwanted).as_py():
            table = table.filter(pc.invert(unwanted))
        if not len(table):
            raise InputError(f"{path} holds no counts. Check the step that wrote it.")
        columns = dict(zip(table.column_names, table.columns, strict=True))
        usual = measured[0] if measured else None
        if not measured:
            free = [name for name in columns if name not in (key, *others)]
            tops = {name: [str(cell) for cell in columns[name][:20].to_pylist()] for name in free}
            samples = [name for name in free if any(map(is_number, tops[name]))] or free[-1:]
            if len(samples) == 1:  # Its name is the sample's, and so differs in each file.
                columns["count"], usual = columns.pop(samples[0]), "count"
            measured = (usual,) if usual else tuple(samples)
        notes = (f"Left out {program}'s tallies: {listing(tallies)}.",) if tallies else ()
        return Quantities(program, columns, key, measured, usual, notes=notes)

    def _utf8(self, path: Path) -> bytes:
        content = read_bytes(path, lines=True)
        return content if content.isascii() else read_text(path, self.encoding).encode()


def _layout(start: bytes) -> _Layout | None:
    """The format that the first lines show; htseq-count's for any other narrow table."""
    lines = re.split(rb"\r\0?\n|\n|\r", start, maxsplit=_TOP_LINES)[:_TOP_LINES]
    above: list[str] = []
    for number, raw in enumerate(lines):
        line = raw[:4096].decode("ascii", "replace").replace("\0", "")  # The signs are all ASCII.
        line = line.lstrip("\ufffd") if number == 0 and raw.startswith(_MARKS) else line
        separator = next((mark for mark in "\t;,|" if mark in line), " ")
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
        filled = list(filter(None, cells))
        is_gap = len(cells) == 2 and len(filled) == 1 and " " not in line
        if line.startswith("# ") or (len(filled) < 2 and not is_gap):
            continue
        if is_number(cells[0]) and separator == " ":
            break
        folded = set(map(_folded, cells[: 2 * _WIDEST]))
        for known in _FORMATS:
            if _folded(known.key) in folded:
                own = {_folded(name): name for name in (known.key, *known.measured, *known.others)}
                if own.keys() <= folded:
                    names = [own.get(_folded(cell), cell) for cell in cells]
                    return _Layout(known, separator, _distinct(names), number + 1)
        if not cells[0] or not (is_gap or _COUNT.fullmatch(filled[-1])):
            above = cells
        elif cells[0] in _STAR_TALLIES and len(filled) == 4:
            names = [_STAR.key, *_STAR.measured, *cells[4:]]
            return _Layout(_STAR, separator, _distinct(names), number)
        elif len(cells) <= _WIDEST:
            names = above[1:] if len(above) == len(cells) else [""] * len(cells[1:])
            known = _STAR._replace(measured=()) if cells[0] in _STAR_TALLIES else _HTSEQ
            return _Layout(known, separator, _distinct([known.key, *names]), number)
        else:
            break
    return None


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _stray_row(row: Any) -> str:
    """For Arrow, about a row with too few or too many cells."""
    return "error" if row.text.strip(" \t`") else "skip"


def _distinct(names: list[str]) -> list[str]:
    return [
        name if name and name not in names[:at] else f"column {at + 1}"
        for at, name in enumerate(names)
    ]
