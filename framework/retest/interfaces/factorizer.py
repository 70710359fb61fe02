"""The factorizer interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Factorizer(Component):
    kind: ClassVar[str] = "factorizer"
