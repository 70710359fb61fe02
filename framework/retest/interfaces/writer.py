"""The writer interface: a value per feature, saved in the input's own format."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Writer(Component):
    kind: ClassVar[str] = "writer"
