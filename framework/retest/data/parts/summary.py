"""The digest and the sketch of one file."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from retest.data.difference import Criteria, Difference, Summary
from retest.data.parts.cells import Columns
from retest.data.parts.kinds import Numbers, Part, Records, leaves
from retest.data.parts.streams import counted
from retest.data.parts.tally import Tally

BUCKETS = 67
"""A prime, so that no row or column of an image falls into one bucket."""
_BATCH = 1 << 13


def summarize_parts(parts: Iterable[Part], criteria: Criteria) -> Summary:
    digest, sketch = hashlib.sha256(), _Sketch()
    total = Difference()
    for part in counted(parts, criteria):
        own = hashlib.sha256()
        if isinstance(part, Numbers):
            total += _numbers(part, own, sketch)
        elif isinstance(part, Records):
            total += _records(part, own, sketch)
        else:
            for chunk in part.chunks:
                own.update(chunk)
            total += Difference(as_bytes=part.why)
        whole = ascii((type(part).__name__, part.name, own.hexdigest())).encode()
        digest.update(whole)
        if not _is_measured(part):
            sketch.rest.update(whole)
    summary = Summary(digest.hexdigest(), n_records=total.n_records, as_bytes=total.as_bytes)
    if not total.n_numbers:
        return summary
    plain, logs = np.nan_to_num(sketch.sums[:, : sketch.size]).tolist()
    return replace(
        summary,
        layout=sketch.layout.hexdigest()[:16],
        n_numbers=total.n_numbers,
        sd=total.sd,
        sketch=tuple(plain),
        least_spread=total.least_spread,
        shortest=int(total.shortest),
        log_sketch=tuple(logs),
        rest=sketch.rest.hexdigest()[:16],
    )


def _is_measured(part: Part) -> bool:
    if isinstance(part, Numbers):
        return not part.geometry
    return isinstance(part, Records) and part.measured and not part.geometry


class _Sketch:
    """Deals numbers into buckets in turn, with signs that depend only on their places."""

    def __init__(self) -> None:
        self.sums, self.size, self.layout = np.zeros((2, BUCKETS)), 0, hashlib.sha256()
        self.rest = hashlib.sha256()

    def add(self, values: np.ndarray) -> None:
        # SHAKE gives the same signs in every release of every library.
        noise = hashlib.shake_128(b"%d" % self.size).digest(len(values) // 8 + 1)
        signs = np.unpackbits(np.frombuffer(noise, np.uint8), count=len(values)) * 2.0 - 1
        start = self.size % BUCKETS
        dealt = np.zeros(-(-(start + len(values)) // BUCKETS) * BUCKETS)
        if not (finite := np.isfinite(values)).all():
            places = self.size + np.flatnonzero(~finite)
            self.rest.update(_canonical(np.column_stack([places, values[~finite]])))
        with np.errstate(all="ignore"):
            np.multiply(values, signs, dealt[start : start + len(values)], where=finite)
            for sums, terms in zip(self.sums, (dealt, np.arcsinh(dealt)), strict=True):
                sums += terms.reshape(-1, BUCKETS).sum(axis=0)
        self.size += len(values)


def _numbers(part: Numbers, digest: "hashlib._Hash", sketch: _Sketch) -> Difference:
    digest.update(part.layout.encode())
    sketch.rest.update(ascii((part.name, part.layout)).encode())
    tallies: dict[str, Tally] = defaultdict(Tally)
    if not part.geometry:
        sketch.layout.update(ascii((part.name, tuple(map(int, part.shape)))).encode())
    for block in part.even_blocks():
        for _, values in leaves(block):
            digest.update(_canonical(values))
        for field, values in () if part.geometry else leaves(part.scale(block)):
            if values.dtype.kind in "iubf":
                with np.errstate(all="ignore"):
                    values = values.astype(float).ravel()
                tallies[field].add(values, values, part.columns(len(values)))
                sketch.add(values)
            else:
                sketch.rest.update(_canonical(values))
    return sum((tally.result() for tally in tallies.values()), Difference())


def _canonical(values: np.ndarray) -> bytes:
    """Little-endian, with one NaN and one zero."""
    if values.dtype.kind == "f":
        with np.errstate(all="ignore"):
            values = np.where(np.isnan(values), np.nan, values + 0)
            if values.dtype.itemsize > 8:  # a long double is stored with padding
                mantissa, exponent = np.frexp(values)
                values = np.array(
                    [high := mantissa.astype(float), mantissa - high, exponent], float
                )
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()


def _records(part: Records, digest: "hashlib._Hash", sketch: _Sketch) -> Difference:
    digest.update(ascii(part.columns).encode())
    sketch.rest.update(ascii((part.name, part.columns)).encode())
    columns, tally, is_measured = Columns(part), Tally(), _is_measured(part)
    batch: list[tuple[float, int]] = []
    n_records = form = 0

    def flush() -> None:
        values, places = np.array(batch).reshape(-1, 2).T
        tally.add(values, values, places.astype(int))
        sketch.add(values)
        batch.clear()

    for line in part.lines:
        n_records += not part.geometry
        digest.update(b"%d:%s" % (len(line), line))
        if not is_measured:
            continue
        if found := columns.numbers(cells := part.split(line)):
            batch += [(float(cells[place]), column) for place, column in found]
            row = b"\t".join(cells[i] for i in part.key if i < len(cells))
            form = zlib.crc32(b"%s %d" % (row, len(found)), form)
            if len(batch) > _BATCH:
                flush()
        for place, _ in found:
            cells[place] = b""
        sketch.rest.update(b"\t".join(cells) + b"\n")
    if form:
        flush()
        sketch.layout.update(ascii((part.name, part.columns, form)).encode())
    return replace(tally.result(), n_records=n_records)
