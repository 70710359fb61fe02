"""The tester interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Tester(Component):
    kind: ClassVar[str] = "tester"
