"""FreeSurfer's surfaces."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import ContentComparator, Criteria, Part, open_content, plain_name
from retest_plugins.comparators._freesurfer import annotation_parts, surface_parts
from retest_plugins.comparators._shared import ends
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
        start = ends(path, 3, 1)[0]
        with open_content(path) as stream:
            if plain_name(path.name.lower()).endswith(".annot") and start[0] == 0:
                yield from annotation_parts(stream)
            elif start == b"\xff\xff\xfe":
                yield from surface_parts(stream)
            else:
                yield from Bytes().parts(path, criteria)
