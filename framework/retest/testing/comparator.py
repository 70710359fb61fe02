"""The conformance check for comparators."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from retest.data.comparing import plain_name
from retest.interfaces import Comparator, Criteria, Difference


def check_comparator(comparator: Comparator, one: Path, other: Path) -> None:
    """Raise AssertionError, with the cause, if a comparator breaks its interface.

    `one` and `other` are two sound files of its format whose contents differ.
    """

    def require(holds: object, cause: str) -> None:
        if not holds:
            raise AssertionError(f"The comparator '{comparator.name}' {cause}.")

    def compare(a: Path, b: Path, criteria: Criteria) -> Difference:
        found = comparator.compare(a, b, criteria)
        require(isinstance(found, Difference), f"must return a Difference, not {found!r}")
        return found

    suffixes = getattr(comparator, "suffixes", None)
    require(isinstance(suffixes, tuple) and suffixes, "needs `suffixes`, a tuple such as ('.x',)")
    with TemporaryDirectory() as name:
        a, copy, cut = (Path(name, folder, one.name) for folder in ("a", "copy", "cut"))
        b = Path(name, "b", other.name)
        for path, source in ((a, one), (copy, one), (cut, one), (b, other)):
            path.parent.mkdir()
            shutil.copyfile(source, path)
        cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
        before = _contents(Path(name))

        for criteria in (Criteria(), Criteria(sizes=True)):
            require(
                not compare(a, copy, criteria), "finds a difference between a file and its copy"
            )
            forth, back = compare(a, b, criteria), compare(b, a, criteria)
            require(forth or back, "finds no difference between the two files")
            require(
                (forth.n_different, forth.max_abs) == (back.n_different, back.max_abs),
                "depends on the order of the two files",
            )
            require(
                _raises(comparator.compare, a, cut, criteria) or compare(a, cut, criteria),
                "takes a file that is cut in half for the whole one",
            )
        require(not _raises(comparator.check, a), "rejects a sound file in `check`")
        digests = [comparator.summarize(path, Criteria()).digest for path in (a, copy, b)]
        require(digests[0] == digests[1] != digests[2], "gives digests that `compare` contradicts")
        if _raises(comparator.compare, cut, cut, Criteria()):
            require(_raises(comparator.check, cut), "passes a file in `check` that it cannot read")
            require(
                comparator.structured or plain_name(cut.name) != cut.name,
                "cannot read every file, so `structured` must be true",
            )
        require(_contents(Path(name)) == before, "changes the files, or writes beside them")


def _raises(function: Callable[..., Any], *arguments: Any) -> bool:
    try:
        function(*arguments)
    except Exception:
        return True
    return False


def _contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
