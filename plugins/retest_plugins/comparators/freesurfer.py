"""FreeSurfer's surfaces."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import IO

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Numbers,
    Part,
    open_content,
    plain_name,
    read_exactly,
    skip_bytes,
)
from retest_plugins.comparators._freesurfer import (
    TRIANGLES,
    annotation_parts,
    is_surface,
    surface_parts,
)
from retest_plugins.comparators.bytes import Bytes

_NAMES = "white pial orig inflated sphere sphere.reg smoothwm thickness curv sulc area volume"


@dataclass(frozen=True)
class FreeSurfer(ContentComparator):
    """FreeSurfer's surfaces, values on them, and annotations.

    Under other names, `bytes` knows the first two by how they start.
    """

    name = "freesurfer"
    suffixes = (".annot", *(f"{side}h.{name}" for side in "lr" for name in _NAMES.split()))
    ignores = "the author, date, command history and folders in FreeSurfer's surfaces"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        with open_content(path) as stream:
            yield from _binary(stream, path) or Bytes().parts(path, criteria)

    def check(self, path: Path) -> None:
        with open_content(path) as stream:
            for part in _binary(stream, path) or ():
                if isinstance(part, Numbers) and part.name != "header":
                    skip_bytes(stream, prod(part.shape) * part.dtype.itemsize)


def _binary(stream: IO[bytes], path: Path) -> Iterator[Part] | None:
    """None if the file only has such a name."""
    start = read_exactly(stream, 3)
    stream.seek(0)
    if plain_name(path.name.lower()).endswith(".annot") and start[0] == 0:
        return annotation_parts(stream)
    return surface_parts(stream) if start == TRIANGLES or is_surface(stream) else None
