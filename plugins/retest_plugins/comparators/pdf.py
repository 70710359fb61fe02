"""PDF documents."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retest.interfaces import (
    ContentComparator,
    Criteria,
    NotUnderstoodError,
    Part,
    Records,
    is_ignored,
    open_content,
)
from retest_plugins.comparators._shared import library, require_ends

_PROVENANCE = (
    "/CreationDate",
    "/ModDate",
    "/Producer",
    "/Creator",
    "/Metadata",
    "/PTEX.Fullbanner",
)
_PACKAGING = ("/Length", "/Filter", "/DecodeParms")
_SUBSET = re.compile(r"(?<=^/)[A-Z]{6}\+")


@dataclass(frozen=True)
class Pdf(ContentComparator):
    """PDF: every object that the document uses, with its streams unpacked. Nothing is drawn."""

    name = "pdf"
    suffixes = (".pdf",)
    ignores = "PDF's dates, producer, IDs, XMP, compression and numbering of objects"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        self.check(path)
        pypdf = library("pypdf", "pdf")
        with open_content(path) as stream:
            try:
                trailer = pypdf.PdfReader(stream).trailer
                if "/Encrypt" in trailer:
                    raise NotUnderstoodError("it is encrypted")
                top = {"/Info": trailer.get("/Info") or {}, "/Root": trailer.get("/Root")}
            except pypdf.errors.DependencyError as error:
                raise NotUnderstoodError(str(error)) from error
            yield Records("objects", _lines(top, pypdf, criteria), measured=False)

    def check(self, path: Path) -> None:
        require_ends(path, b"", b"%%EOF", 1024)


def _lines(top: dict[str, Any], pypdf: Any, criteria: Criteria) -> Iterator[bytes]:
    """Depth first. An object that is met again is named by the turn in which it was first met."""
    seen: dict[int, int] = {}
    stack: list[tuple[str, Any]] = [("", top)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, pypdf.generic.IndirectObject):
            if value.idnum in seen:
                yield f"{key} object {seen[value.idnum]}".encode()
                continue
            seen[value.idnum] = len(seen)
            value = value.get_object()
        if isinstance(value, dict):
            is_stream = isinstance(value, pypdf.generic.StreamObject)
            left_out = _PROVENANCE + _PACKAGING * is_stream
            items = [
                (name, item)
                for name, item in sorted(value.items(), reverse=True)
                if name not in left_out and not is_ignored(name[1:], criteria.ignore_keys)
            ]
            yield f"{key} with {len(items)} keys".encode()
            stack += items
            if is_stream:
                yield from _stream(value, pypdf)
        elif isinstance(value, list):
            yield f"{key} with {len(value)} items".encode()
            stack += [(key, item) for item in reversed(value)]
        else:
            value = getattr(value, "original_bytes", value)
            text = _SUBSET.sub("", value) if isinstance(value, str) else repr(value)
            yield f"{key} {text}".encode(errors="backslashreplace")


def _stream(value: Any, pypdf: Any) -> Iterator[bytes]:
    try:
        data = value.get_data()
    except (
        NotImplementedError,
        pypdf.errors.DependencyError,
        pypdf.errors.LimitReachedError,
    ) as error:
        raise NotUnderstoodError(f"a stream cannot be unpacked: {error}") from error
    if b"\0" in data or value.get("/Subtype") == "/Image":
        yield b"data #" + hashlib.sha256(data).hexdigest().encode()
    else:
        yield from (b" " + line for line in data.split(b"\n"))
