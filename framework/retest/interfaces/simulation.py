"""The simulation interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Simulation(Component):
    kind: ClassVar[str] = "simulation"
