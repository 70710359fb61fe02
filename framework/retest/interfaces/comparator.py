"""The comparator interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Comparator(Component):
    kind: ClassVar[str] = "comparator"
