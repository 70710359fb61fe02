"""Archives of NumPy arrays."""

from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from retest.interfaces import Comparator, Criteria, Difference, compare_bytes, open_content
from retest_plugins.comparators.npy import compare_arrays


@dataclass(frozen=True)
class Npz(Comparator):
    """NumPy's .npz and other zip archives, member by member."""

    name = "npz"
    suffixes = (".npz", ".zip")
    ignores = "the times, order and compression of an archive's members"

    def compare(self, a: Path, b: Path, criteria: Criteria) -> Difference:
        total = Difference()
        with (
            open_content(a) as x,
            open_content(b) as y,
            ZipFile(x) as first,
            ZipFile(y) as second,
        ):
            ones, others = _members(first), _members(second)
            if [one.filename for one in ones] != [other.filename for other in others]:
                total = Difference.mismatch("names of members")
            else:
                for one, other in zip(ones, others, strict=True):
                    is_array = one.filename.endswith(".npy")
                    compare = compare_arrays if is_array else compare_bytes
                    with first.open(one) as left, second.open(other) as right:
                        part = compare(left, right, criteria)
                    total += replace(part, reason=part.reason and f"{one.filename}: {part.reason}")
        if total:  # some members were not read to the end, where their checksums are verified
            self.check(a)
            self.check(b)
        return total

    def check(self, path: Path) -> None:
        with open_content(path) as stream, ZipFile(stream) as archive:
            if damaged := archive.testzip():
                raise ValueError(f"the member '{damaged}' is damaged")


def _members(archive: ZipFile) -> list[ZipInfo]:
    return sorted(archive.infolist(), key=lambda member: member.filename)
