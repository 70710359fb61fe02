"""The reader interface: a reader opens a format, and the core makes sense of what it holds."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from retest.data.contents import Content
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Reader(Component):
    """Opens the files that end in one of `suffixes`, alone or in a folder.

    A reader of text has a parameter `encoding`, which the option of that name sets.
    """

    kind: ClassVar[str] = "reader"
    suffixes: ClassVar[tuple[str, ...]] = ()
    """In lower case with the dot, as ('.nii', '.nii.gz'). The longest match wins."""

    @abstractmethod
    def read(self, path: Path) -> "Content | Mapping[str, Content]":
        """What the file holds, or its sheets or variables by name. Never unpickle."""

    def read_numbers(self, path: Path) -> np.ndarray | None:
        """An optional shortcut for folders: the file as a 2-D array if it is only numbers."""
        return None
