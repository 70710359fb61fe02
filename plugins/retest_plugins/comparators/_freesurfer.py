"""FreeSurfer's tables, surfaces and tags, whose names have no fixed endings."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO

import numpy as np

from retest.interfaces import (
    CHUNK,
    Criteria,
    Numbers,
    Part,
    Raw,
    read_chunks,
    read_exactly,
    read_values,
)
from retest_plugins.comparators._delimited import table_parts

TRIANGLES, _VALUES = b"\xff\xff\xfe", b"\xff\xff\xff"
_MOST_TAG_BYTES = 1 << 25
_TAG = struct.Struct(">iq")
_COLOURS, _COMMAND, _TRANSFORM_PATH = 1, 3, 31
_OLD_TAGS = (1, 2, 20, 30)  # these are not followed by a 64-bit length
_COMMAND_START = re.compile(rb"(?=\0\0\0\x03\0{5}...)", re.DOTALL)
_VOLUME_FOLDER = re.compile(rb"(?<=\nfilename = )[^\n]*/")
_RUN = re.compile(
    rb"# (?:\S*cvs_version|build-?stamp|cmdline|sysname|hostname|machine|user|SUBJECTS_DIR"
    rb"|CreationTime|\w*Time[Ss]tamp)\b.*\n"
)
_FILE_FOLDER = re.compile(rb"(# (?:\w*File|ColorTable|Annot\w*) +)\S*/")


def _start(stream: IO[bytes], size: int) -> bytes:
    start = stream.read(size)
    stream.seek(0)
    return start


def is_stats(stream: IO[bytes]) -> bool:
    start = _start(stream, CHUNK)
    return start.startswith(b"#") and (b"\n# ColHeaders " in start or b"\n# Measure " in start)


def stats_parts(stream: IO[bytes], criteria: Criteria) -> Iterator[Part]:
    """The measures in the comments count. Of the files that they name, only the names do."""
    lines = [_FILE_FOLDER.sub(rb"\1", line) for line in stream if not _RUN.fullmatch(line)]
    stated = re.search(rb"^# NRows (\d+)", content := b"".join(lines), re.MULTILINE)
    if (
        stated
        and not content.endswith(b"\n")
        and sum(x[:1] != b"#" for x in lines) < int(stated[1])
    ):
        raise EOFError("the file is cut short")
    yield from table_parts(BytesIO(content), None, criteria, whole=True)


def is_surface(stream: IO[bytes]) -> bool:
    start = _start(stream, 15)
    if start[:3] == _VALUES and len(start) == 15:
        n_vertices, _, each = struct.unpack(">3i", start[3:])
        return each == 1 and 0 < n_vertices < 1 << 26
    return start.startswith(TRIANGLES + b"created by")


def surface_parts(stream: IO[bytes]) -> Iterator[Part]:
    """A surface of triangles, or a value for each of its vertices."""
    if read_exactly(stream, 3) == _VALUES:
        n_vertices, *rest = struct.unpack(">3i", read_exactly(stream, 12))
        yield Numbers.of("header", rest, geometry=True)
        yield _array("values", stream, ">f4", n_vertices)
    else:
        stream.readline(CHUNK)  # who made it, and when
        stream.readline(CHUNK)
        n_vertices, n_faces = struct.unpack(">2i", read_exactly(stream, 8))
        yield _array("vertices", stream, ">f4", n_vertices, 3)
        yield _array("faces", stream, ">i4", n_faces, 3, geometry=True)
    yield tags(stream)


def annotation_parts(stream: IO[bytes]) -> Iterator[Part]:
    (n_vertices,) = struct.unpack(">i", read_exactly(stream, 4))
    yield _array("labels", stream, ">i4", n_vertices, 2, geometry=True)
    yield tags(stream)


def _array(name: str, stream: IO[bytes], code: str, *shape: int, geometry: bool = False) -> Numbers:
    blocks = read_values(stream, np.dtype(code), int(np.prod(shape)))
    return Numbers(name, shape, np.dtype(code), blocks, geometry=geometry)


def tags(stream: IO[bytes]) -> Raw:
    """What follows the data, without the command history and the folders of files."""
    return Raw("tags", _kept_tags(stream))


def _kept_tags(stream: IO[bytes]) -> Iterator[bytes]:
    tags = b"".join(stream.read(CHUNK) for _ in range(_MOST_TAG_BYTES // CHUNK))
    start = 0
    while start + _TAG.size <= len(tags):
        tag, length = _TAG.unpack_from(tags, start)
        end = start + _TAG.size + length
        if tag in _OLD_TAGS or length < 0 or end > len(tags):
            if tag == _COMMAND:
                raise EOFError("the file is cut short in its command history")
            break
        if tag == _TRANSFORM_PATH:
            yield tags[start + _TAG.size : end].rpartition(b"/")[2]
        elif tag != _COMMAND:
            yield tags[start:end]
        start = end
    yield _VOLUME_FOLDER.sub(b"", _without_table_folder(_without_final_commands(tags[start:])))
    yield from read_chunks(stream)


def _without_final_commands(tags: bytes) -> bytes:
    """The history is written last, so it can be found from the end, past a colour table."""
    end = len(tags)
    for match in reversed(list(_COMMAND_START.finditer(tags))):
        start = match.start()
        if start + _TAG.size + _TAG.unpack_from(tags, start)[1] == end:
            end = start
    return tags[:end]


def _without_table_folder(tags: bytes) -> bytes:
    """A colour table starts with its version if that is new, its size, and its file's path."""
    with suppress(struct.error):
        tag, version = struct.unpack_from(">2i", tags)
        at = 12 if version < 0 else 8
        (length,) = struct.unpack_from(">i", tags, at)
        path, rest = tags[at + 4 : at + 4 + length], tags[at + 4 + length :]
        if tag == _COLOURS and len(path) == length and b"\0" not in path.rstrip(b"\0"):
            return tags[:at] + path.rpartition(b"/")[2] + rest
    return tags
