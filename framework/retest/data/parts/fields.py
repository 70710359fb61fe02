"""Nested keys and values, such as JSON or a header, as records."""

from collections.abc import Iterator, Mapping
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from operator import itemgetter

import numpy as np

from retest.data.difference import Criteria
from retest.data.parts.kinds import Records
from retest.data.parts.provenance import is_provenance
from retest.data.patterns import is_ignored

_EXACT = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)


class Pairs(list[tuple[str, object]]):
    """A mapping in which a key may come twice."""


def fields(name: str, tree: object, criteria: Criteria, parents: tuple[str, ...] = ()) -> Records:
    """Metadata: a record for each value in mappings and lists, by key, without provenance."""
    lines = _lines(tree, b"", parents, criteria.ignore_keys)
    return Records(
        name, lines, ("key", "value"), key=(0,), geometry=True, printed=False, named_values=True
    )


def cell(value: object) -> bytes:
    """One value as text with no tab in it. A text is quoted, so it never equals a number."""
    if isinstance(value, np.generic):
        return cell(float(value) if isinstance(value, np.floating) else value.item())
    if isinstance(value, str):
        value = value.encode(errors="surrogatepass")
    if isinstance(value, bytes):
        return b'"%s"' % escaped(value)
    if isinstance(value, Decimal) and value.is_finite():
        value = value.normalize(_EXACT) if value else Decimal(0)
        return (f"{value:f}" if 0 <= value.adjusted() < 40 else str(value)).encode()
    return escaped(str(value).encode())


def escaped(text: bytes) -> bytes:
    """With no tab or line break, and still unlike any other text."""
    marked = text.replace(b"\x1b", b"\x1b\x1b")
    return marked.replace(b"\t", b"\x1b,").replace(b"\n", b"\x1b;")


def _lines(
    value: object, path: bytes, parents: tuple[str, ...], ignored: tuple[str, ...]
) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping | Pairs):
        pairs = value if isinstance(value, Pairs) else [(str(k), v) for k, v in value.items()]
        above = "".join(f"{parent}/" for parent in parents if parent != "[]") if ignored else ""
        empty = True
        for key, item in sorted(pairs, key=itemgetter(0)):
            if not (is_ignored(above + key, ignored) or is_provenance(key, item, parents)):
                name = cell(key)[1:-1] if key.isidentifier() else cell(key.replace('"', '""'))
                yield from _lines(item, path + b"." + name, (*parents, key), ignored)
                empty = False
        if empty and path:
            yield path + b"\t{}"
    elif isinstance(value, list | tuple) and value:
        for index, item in enumerate(value):
            yield from _lines(item, b"%s[%d]" % (path, index), (*parents, "[]"), ignored)
    else:
        yield path + b"\t" + cell(value)
