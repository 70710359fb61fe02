"""The statistic interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Statistic(Component):
    kind: ClassVar[str] = "statistic"
