"""GIFTI surfaces and maps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from xml.parsers import expat

from retest.interfaces import (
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

_TRIANGLES = 1009


@dataclass(frozen=True)
class Gifti(ContentComparator):
    """GIFTI: arrays, their intents and spaces, labels and metadata, however they are encoded."""

    name = "gifti"
    suffixes = (".gii",)
    ignores = "GIFTI's encoding, date, user and history"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        from nibabel.gifti.parse_gifti_fast import GiftiImageParser

        parser: Any = GiftiImageParser()
        for number, array in enumerate(_arrays(path, parser)):
            name, space = f"array {number}", array.coordsys
            told = {"<intent>": array.intent, "<spaces>": [space.dataspace, space.xformspace]}
            yield fields(f"{name} metadata", {**_kept(array.meta), **told}, criteria)
            yield Numbers.of(f"{name} affine", space.xform, geometry=True)
            if array.data is not None:
                yield Numbers.of(name, array.data, geometry=array.intent == _TRIANGLES)
        labels = [(label.key, label.label, label.rgba) for label in parser.img.labeltable.labels]
        yield fields("metadata", {**_kept(parser.img.meta), "<labels>": labels}, criteria)

    def check(self, path: Path) -> None:
        require_ends(path, b"", b"</GIFTI>", 256)


def _arrays(path: Path, parser: Any) -> Iterator[Any]:
    """Feeds nibabel's parser by chunks, and lets go of each array once it is compared."""
    parser.fname, reader, n_given = str(path), expat.ParserCreate(), 0
    reader.buffer_text = True
    for handler in parser.HANDLER_NAMES:
        setattr(reader, handler, getattr(parser, handler))
    with open_content(path) as stream:
        for chunk in chain(read_chunks(stream), [b""]):
            reader.Parse(chunk, not chunk)
            if chunk and parser.img is None:
                continue
            for array in parser.img.darrays[n_given : -1 if chunk else None]:
                yield array
                array.data, n_given = None, n_given + 1


def _kept(metadata: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in metadata.items() if not is_history(name, value)}
