"""The transform interface."""

from dataclasses import dataclass
from typing import ClassVar

from retest.interfaces.component import Component


@dataclass(frozen=True)
class Transform(Component):
    kind: ClassVar[str] = "transform"


@dataclass(frozen=True)
class Chain(Transform):
    """Several transforms, applied in order."""

    name: ClassVar[str] = "chain"

    steps: tuple[Transform, ...] = ()

    @property
    def label(self) -> str:
        return "+".join(step.label for step in self.steps)
