"""Archives of NumPy arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from retest.interfaces import ContentComparator, Criteria, Part, is_ignored, open_content
from retest_plugins.comparators._shared import text_or_bytes
from retest_plugins.comparators.npy import npy_parts


@dataclass(frozen=True)
class Npz(ContentComparator):
    """NumPy's .npz and other zip archives, member by member."""

    name = "npz"
    suffixes = (".npz", ".zip")
    ignores = "the times, order and compression of an archive's members"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        with open_content(path) as stream, ZipFile(stream) as archive:
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                name = member.filename
                if not is_ignored(name.removesuffix(".npy"), criteria.ignore_keys):
                    with archive.open(member) as content:
                        if name.endswith(".npy"):
                            yield from npy_parts(name, content)
                        else:
                            yield text_or_bytes(name, content)

    def check(self, path: Path) -> None:
        with open_content(path) as stream, ZipFile(stream) as archive:
            if damaged := archive.testzip():
                raise ValueError(f"the member '{damaged}' is damaged")
