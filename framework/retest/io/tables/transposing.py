"""Tables with a column per sample, such as genes × samples."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retest.data.names import ID, SUBJECT, called, fitting, named_like
from retest.errors import InputError
from retest.io.labels.patterns import fields_of
from retest.io.request import Request
from retest.io.tables.table import Table
from retest.utils.text import is_number, list_argument, listing

_ALIGNED = re.compile(r"([._]?Aligned\.\w+)?([._](out|sorted|markdup|dedup))*\.(bam|sam|cram)$")
_RAW = re.compile(r"(?i).*[/\\]|\.(raw|d|wiff|mzml|dia|cel|fastq|fq)(\.gz)?$")
# The quantity of MaxQuant's or FragPipe's to read, the best first.
_QUANTITIES = ("LFQ intensity (.+)", "(.+) MaxLFQ Intensity", "Intensity (.+)", "(.+) Intensity")


def is_transposed(table: Table, request: Request) -> bool:
    """Whether the header names samples: the metadata, the pattern or BIDS recognises it."""
    options, metadata = request.options, request.metadata
    if options.transpose is not None:
        return options.transpose
    names = table.names[1:]
    if options.aggregate:
        return False
    if len(names) < 2 or options.feature or called(table.names, options.id or options.item or ""):
        return False
    if named_like(table.names[:20], SUBJECT, ID) and (not metadata or names[-1].isdigit()):
        return False  # Its columns may be 'FA_1', or the sessions 1, 2, 3.
    if options.pattern and _recognised(list(table.text(0)), request).all():
        return False
    samples = _recognised(_sample_names(table, request)[1:], request)
    if request.export.samples_are_columns and not options.session_columns:
        return True
    return bool(samples.sum() > 1 and samples.mean() > 0.3)


def transposed(table: Table, request: Request) -> tuple[Table, np.ndarray]:
    """The table with a row per sample, and the samples."""
    names, export = np.array(table.names, object), request.export
    sample_names = _sample_names(table, request)
    recognised, is_text = _recognised(sample_names, request), table.text_columns()
    # A pattern can fit 'gene_id' too, and a sample's cells can all be in doubt, as 1,234 is.
    first_rows = table.cells(np.arange(min(5, len(table.rows))), np.flatnonzero(is_text))
    describes = is_text.copy()
    describes[is_text] = [not all(map(is_number, cells)) for cells in first_rows.T]
    describes[0] |= not recognised[0] or names[0].lower().endswith("id")
    naming = _naming_column(table, describes)
    features = table.text(naming) if describes.any() else table.origins
    describes |= [name in export.bookkeeping | request.selection.columns for name in names]
    if export.program == "proteomics":
        describes |= ~recognised if recognised.any() else False
    left = ~describes & ~_excluded(table, features, recognised, request)
    if not left.any():
        raise InputError(f"{table.path} has no column of numbers to read as a sample.")
    if (left & recognised).any() and (left & ~recognised).any():
        _refuse_strangers(table, list(names[left & ~recognised]), request)
    _refuse_lone_columns(table, names[left], sample_names[left], request)
    notes = [f"Read the columns of {table.path.name} as samples, and its rows as features."]
    if describes.sum() > 1:
        others = names[describes & (np.arange(len(names)) != naming)]
        notes.append(f"Left out the columns that are no samples: {listing(others)}.")
    return table.transposed(np.flatnonzero(left), list(features), *notes), sample_names[left]


def _naming_column(table: Table, describes: np.ndarray) -> int:
    """The first of these columns that tells most rows apart."""
    first = np.flatnonzero(describes)[:10].tolist()
    telling = (at for at in first if len(table.coded(at)[1]) > len(table.rows) / 2)
    return next(telling, int(describes.argmax()))


def _of_one_quantity(names: np.ndarray, request: Request) -> np.ndarray | None:
    """The samples of a table that has several quantities of each, and '' for the other columns."""
    for quantity in _QUANTITIES:
        found = [match[1] if (match := re.fullmatch(quantity, name)) else "" for name in names]
        if any(found) and _recognised(list(filter(None, found)), request).any():
            return np.array(found, object)
    return None


def _sample_names(table: Table, request: Request) -> np.ndarray:
    """A program may head a column with the sample's file, or with the kind of quantity."""
    names = np.array(table.names, object)
    is_proteins = request.export.program == "proteomics"
    if is_proteins and (samples := _of_one_quantity(names, request)) is not None:
        return samples
    if request.export.program != "featureCounts":
        if not request.metadata or request.options.pattern:
            return names
        stems = np.array([_ALIGNED.sub("", _RAW.sub("", name)) for name in names], object)
        forms = [names] if len(set(stems)) < len(set(names)) else [names, stems]
        return max(forms, key=lambda own: _recognised(own, request).sum())
    bare = np.array([_ALIGNED.sub("", name) for name in names], object)
    short = np.array([name.rpartition("/")[2] for name in bare], object)
    folders = np.array([name.rpartition("/")[0].rpartition("/")[2] for name in names], object)
    forms = [own for own in (short, bare, names, folders) if len(set(own[6:])) == len(own[6:])]
    return max(forms or [names], key=lambda own: _recognised(own[6:], request).sum())


def _excluded(
    table: Table, features: np.ndarray, recognised: np.ndarray, request: Request
) -> np.ndarray:
    """The columns in `exclude=`. A wildcard that fits features too spares the samples."""
    gone = request.excluded(table.names)
    for pattern in [pattern for pattern in request.patterns if "*" in pattern]:
        fits = np.isin(np.array(table.names, object), fitting(table.names, pattern))
        if fitting(features, pattern):
            fits &= ~recognised & recognised.any()
        elif fits.any():
            request.patterns.remove(pattern)
        if fits.any():
            request.notes.append(f"exclude= leaves out {listing(np.array(table.names)[fits])}.")
        gone |= fits
    return gone


def _refuse_strangers(table: Table, names: list[str], request: Request) -> None:
    options = request.options
    by = f"pattern={options.pattern}" if options.pattern else options.metadata or "sub-01_ses-1"
    raise InputError(
        f"{table.path}: most columns are samples, by {by}, but not {listing(names, 30)}. If they "
        f"are samples, correct their names; if not, add {request.excluding(*names[:30])}."
    )


def _refuse_lone_columns(
    table: Table, names: np.ndarray, samples: np.ndarray, request: Request
) -> None:
    """'gene_length' fits {item}_{session} too, but shares neither part with any other column."""
    options = request.options
    found = fields_of(samples, options.pattern) if options.pattern and not request.metadata else []
    pairs = [
        (own["item"], own["session"]) for own in found if own and {"item", "session"} <= {*own}
    ]
    if len(pairs) < len(samples):
        return
    items, sessions = (Counter(side) for side in zip(*pairs, strict=True))
    shares = np.array([sessions[session] > 1 for _, session in pairs])
    lone = list(names[~shares & np.array([items[item] == 1 for item, _ in pairs])])
    kept = [name for name in options.include if name in lone]
    request.options = replace(options, include=tuple(n for n in options.include if n not in kept))
    if shares.mean() > 0.5 and (lone := [name for name in lone if name not in kept]):
        raise InputError(
            f"{table.path}: {listing(lone, 30)} fit pattern={options.pattern}, but share neither "
            f"item nor session with any sample. Leave them out with {request.excluding(*lone)}, or "
            f"keep them with {list_argument('include', [*options.include, *lone], table.path)}."
        )


def _recognised(names: Sequence[str] | np.ndarray, request: Request) -> np.ndarray:
    """Which names are those of samples."""
    pattern = request.options.pattern
    if request.metadata and not pattern:
        return request.metadata.knows(names)
    if not (pattern or any("sub-" in name for name in names)):
        return np.zeros(len(names), bool)
    return np.array([fields is not None for fields in fields_of(names, pattern)])
