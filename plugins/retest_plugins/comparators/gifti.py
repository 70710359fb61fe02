"""GIFTI surfaces and maps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np

from retest.interfaces import (
    CHUNK,
    ContentComparator,
    Criteria,
    Numbers,
    Part,
    fields,
    open_content,
    read_chunks,
)
from retest_plugins.comparators._shared import require_ends
from retest_plugins.comparators._xml import is_history

_INDICES = (1002, 1009, 2002)
"""The intents of labels, triangles and vertices, whose numbers are no measurements."""


@dataclass(frozen=True)
class Gifti(ContentComparator):
    """GIFTI: arrays, their intents and spaces, labels and metadata, however they are encoded."""

    name = "gifti"
    suffixes = (".gii",)
    ignores = "GIFTI's encoding, date, user and history"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        from nibabel.gifti.parse_gifti_fast import GiftiImageParser

        parser: Any = GiftiImageParser()
        for number, (array, spaces) in enumerate(_arrays(path, parser)):
            name, codes = f"array {number}", [f"{s.dataspace} to {s.xformspace}" for s in spaces]
            told = {"<intent>": str(array.intent), "<spaces>": codes}
            yield fields(f"{name} metadata", {**_kept(array.meta), **told}, criteria)
            yield Numbers.of(f"{name} affine", np.vstack([s.xform for s in spaces]), geometry=True)
            if array.data is not None:
                yield Numbers.of(name, array.data, geometry=array.intent in _INDICES)
        labels = [(str(one.key), one.label, one.rgba) for one in parser.img.labeltable.labels]
        yield fields("metadata", {**_kept(parser.img.meta), "<labels>": labels}, criteria)

    def check(self, path: Path) -> None:
        require_ends(path, b"", b"</GIFTI>", 256)
        if not self.stands_alone(path):
            super().check(path)

    def stands_alone(self, path: Path) -> bool:
        with open_content(path) as stream:
            return b"ExternalFileBinary" not in stream.read(CHUNK)


def _arrays(path: Path, parser: Any) -> Iterator[tuple[Any, list[Any]]]:
    """Feeds nibabel's parser by chunks, and lets go of each array once it is compared.

    Each comes with all of its transforms, of which nibabel keeps the last.
    """
    parser.fname, reader, n_given, n_stated = str(path), expat.ParserCreate(), 0, 0
    spaces = defaultdict(list)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal n_stated
        if parser.img is None and tag != "GIFTI":
            raise ValueError("it does not start as its format does")
        n_stated += int(attributes.pop("NumberOfDataArrays", 0))
        parser.StartElementHandler(tag, attributes)
        if tag == "CoordinateSystemTransformMatrix":
            spaces[parser.img.numDA - 1].append(parser.coordsys)

    reader.buffer_text, reader.StartElementHandler = True, start
    reader.EndElementHandler = parser.EndElementHandler
    reader.CharacterDataHandler = parser.CharacterDataHandler
    with open_content(path) as stream:
        for chunk in chain(read_chunks(stream), [b""]):
            reader.Parse(chunk, not chunk)
            for array in parser.img.darrays[n_given : -1 if chunk else None] if parser.img else ():
                yield array, spaces.pop(n_given, [array.coordsys])
                array.data, n_given = None, n_given + 1
    if n_given < n_stated:
        raise EOFError(f"it holds {n_given} arrays of {n_stated}")


def _kept(metadata: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in metadata.items() if not is_history(name, value)}
