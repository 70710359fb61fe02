"""XML as lines, and the metadata that GIFTI and CIFTI share."""

import re
from collections.abc import Iterator
from functools import cache
from typing import IO
from xml.parsers import expat

from retest.interfaces import CHUNK, is_ignored, is_provenance

_HISTORY = re.compile(
    r"(?:Parent|Program)?Provenance|UniqueID|AFNI_idcode|UserName|Date|gifticlib-version"
)


def is_history(name: str, value: str) -> bool:
    return bool(_HISTORY.fullmatch(name)) or is_provenance(name, value)


def xml_lines(stream: IO[bytes], skipped: tuple[str, ...] = ()) -> Iterator[bytes]:
    """A line for each tag and text. Comments, indents and the `skipped` elements are left out."""
    lines: list[str] = []
    texts: list[str] = []
    above: list[str] = []
    is_skipped = cache(lambda tag: is_ignored(tag, skipped))

    def add(line: str) -> None:
        text = "".join(texts)
        texts.clear()
        if not any(map(is_skipped, above)):
            text = text if "text" in above else text.strip()  # spaces show in SVG's text
            lines.extend([*(f" {part}" for part in text.splitlines()), line])

    def start(tag: str, attributes: dict[str, str]) -> None:
        pairs = (
            f'{key}="{value.replace(chr(34), "&quot;")}"'
            for key, value in sorted(attributes.items())
        )
        add(f"<{' '.join([tag, *pairs])}>")
        above.append(tag)

    def end(tag: str) -> None:
        add(f"</{tag}>")
        above.pop()

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = texts.append
    parser.ProcessingInstructionHandler = lambda target, data: add(f"<?{target} {data}?>")
    while True:
        chunk = stream.read(CHUNK)
        parser.Parse(chunk, not chunk)
        yield from (line.encode() for line in lines)
        lines.clear()
        if not chunk:
            return
