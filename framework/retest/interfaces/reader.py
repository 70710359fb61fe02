"""The reader interface: a reader opens a format, and the core makes sense of what it holds."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from retest.data.contents import Content, Quantities
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Reader(Component):
    """Opens the files that end in one of `suffixes`, alone or in a folder.

    A reader of text has a parameter `encoding`, which the option of that name sets.
    """

    kind: ClassVar[str] = "reader"
    suffixes: ClassVar[tuple[str, ...]] = ()
    """In lower case with the dot, as ('.nii', '.nii.gz'). The longest match wins."""
    side_files: ClassVar[tuple[str, ...]] = ()
    """Globs for what its program writes besides, which a folder of its files passes over."""
    combines: ClassVar[bool] = False
    """Whether several of its files with the same labels and folder are one measurement."""

    @abstractmethod
    def read(self, path: Path) -> "Content | Mapping[str, Content]":
        """What the file holds, or its sheets or variables by name. Never unpickle.

        A DataFrame may carry sentences for the result's notes in `attrs["notes"]`.
        """

    def recognises(self, path: Path, start: bytes) -> bool:
        """Whether a folder's file is surely of this format, given its first 8 KiB, unpacked.

        This is asked of the files that would otherwise be read as text, or not at all.
        """
        return False

    def companions(self, path: Path) -> list[Path]:
        """The other files that reading this one opens, such as a separate header."""
        return []

    def read_quantities(self, path: Path) -> Quantities | None:
        """For folders, in place of `read`: the file with what its program's columns mean."""
        return None

    def read_numbers(self, path: Path) -> np.ndarray | None:
        """An optional shortcut for folders: the file as a 2-D array if it is only numbers."""
        return None
