"""The distance interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Distance(Component):
    kind: ClassVar[str] = "distance"
