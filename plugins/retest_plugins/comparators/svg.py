"""SVG drawings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from retest.interfaces import ContentComparator, Criteria, Part, Records, open_content
from retest_plugins.comparators._shared import ends
from retest_plugins.comparators._xml import xml_lines

_RANDOM_ID = re.compile(rb'( id="|href="#|url\(#)(\w*?[0-9a-f]{10})\b')


@dataclass(frozen=True)
class Svg(ContentComparator):
    """SVG, element by element. Matplotlib's random IDs are numbered as they appear."""

    name = "svg"
    suffixes = (".svg",)
    ignores = "the date, creator, comments and random IDs in SVG"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        numbers: dict[bytes, int] = {}

        def renamed(found: re.Match[bytes]) -> bytes:
            return b"%s{id%d}" % (found[1], numbers.setdefault(found[2], len(numbers)))

        with open_content(path) as stream:
            lines = xml_lines(stream, ("dc:date", "dc:creator", *criteria.ignore_keys))
            lines = (_RANDOM_ID.sub(renamed, x) if x.startswith(b"<") else x for x in lines)
            yield Records("elements", lines, measured=False)

    def check(self, path: Path) -> None:
        if not ends(path, 1, 64)[1].rstrip().endswith(b"</svg>"):
            super().check(path)
