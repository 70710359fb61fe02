"""The strategy interface: which pipelines a search runs next, and on how many items."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Strategy(Component):
    kind: ClassVar[str] = "strategy"
