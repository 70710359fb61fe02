"""Tables with a column per sample, such as genes × samples."""

from collections.abc import Sequence

import numpy as np

from retest.data.names import ID, SUBJECT, called, named_like
from retest.errors import InputError
from retest.io.labels.patterns import fields_of
from retest.io.request import Request
from retest.io.tables.table import Table
from retest.utils.text import is_number, listing


def is_transposed(table: Table, request: Request) -> bool:
    """Whether the header names samples: the metadata, the pattern or BIDS recognises it."""
    options, metadata = request.options, request.metadata
    if options.transpose is not None:
        return options.transpose
    names = table.names[1:]
    if len(names) < 2 or options.feature or called(table.names, options.id or options.item or ""):
        return False
    if named_like(table.names[:20], SUBJECT, ID) and (not metadata or names[-1].isdigit()):
        return False  # Its columns may be 'FA_1', or the sessions 1, 2, 3.
    if options.pattern and _recognised(list(table.text(0)), request).all():
        return False
    samples = _recognised(names, request)
    return bool(samples.sum() > 1 and samples.mean() > 0.3)


def transposed(table: Table, request: Request) -> tuple[Table, np.ndarray]:
    """The table with a row per sample, and the samples."""
    names = np.array(table.names, object)
    recognised, is_text = _recognised(table.names, request), table.text_columns()
    # A pattern can fit 'gene_id' too, and a sample's cells can all be in doubt, as 1,234 is.
    has_digits = [all(map(is_number, table.text(column)[:5])) for column in np.flatnonzero(is_text)]
    describes = is_text.copy()
    describes[is_text] = ~np.array(has_digits, bool)
    describes[0] |= not recognised[0] or names[0].lower().endswith("id")
    samples = np.flatnonzero(~describes & ~request.excluded(table.names))
    if not len(samples):
        raise InputError(f"{table.path} has no column of numbers to read as a sample.")
    features = table.text(int(describes.argmax())) if describes.any() else table.origins
    notes = [f"Read the columns of {table.path.name} as samples, and its rows as features."]
    if describes.sum() > 1:
        notes.append(f"Left out the columns with text: {listing(names[describes][1:])}.")
    return table.transposed(samples, list(features), *notes), names[samples]


def _recognised(names: Sequence[str], request: Request) -> np.ndarray:
    """Which names are those of samples."""
    pattern = request.options.pattern
    if request.metadata and not pattern:
        return request.metadata.knows(names)
    if not (pattern or any("sub-" in name for name in names)):
        return np.zeros(len(names), bool)
    return np.array([fields is not None for fields in fields_of(names, pattern)])
