"""The reader interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Reader(Component):
    kind: ClassVar[str] = "reader"
